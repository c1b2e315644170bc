import { randomUUID } from 'node:crypto';
import { Boundary } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import { RpcCode } from '../protocol/errors.js';
import { modernRevisionOf } from '../protocol/mcp.js';
import { ChildLink, type StartLink } from './child-link.js';
import { ChildSession } from './child-session.js';
import type { MessageBatch } from './message-batch.js';
import { SessionTable } from './session-table.js';
import type { CommandUpstream } from './settings.js';
import { SharedChild } from './shared-child.js';
import { isInitialize, refuseVisit, routeOf, type Backend, type Visit } from './visit.js';

/** HTTP in front of a stdio server: a child for each legacy session, and one for each principal's modern calls. */
export class ChildBackend implements Backend {
  private readonly children: SessionTable<ChildSession | SharedChild>;
  private readonly startLink: StartLink;

  constructor(
    private readonly context: BoundaryContext,
    upstream: CommandUpstream,
    batch: MessageBatch,
    sessionIdleMs: number,
  ) {
    this.children = new SessionTable(context, sessionIdleMs);
    this.startLink = (handlers) => new ChildLink(upstream, context, { ...handlers, aroundChunk: batch.together });
  }

  visit(visit: Visit): void {
    const { context, children } = this;
    const { sessionId, message, method, modern, principal, reply } = visit;
    if (sessionId !== undefined) {
      const session = children.require(`session ${sessionId}`, visit);
      if (!session || method !== 'DELETE') return session?.visit(visit);
      children.end(`session ${sessionId}`, 'The session has ended');
      return reply.end(200);
    }
    if (!message) {
      reply.headers = { allow: 'POST' };
      return reply.refuse(405, { code: RpcCode.invalidRequest, message: `${method} needs a session` });
    }
    if (message.kind === 'fault' || message.kind === 'batch' || (modern && message.kind !== 'request')) {
      // The boundary refuses what it must. The rest has no call to belong to.
      const drop = (): void => {
        context.dropped('no_session');
        reply.end();
      };
      return void new Boundary(context).receive('client', message, routeOf(visit, { principal }, drop));
    }
    if (isInitialize(visit)) return this.openSession(visit);
    if (!modern)
      return refuseVisit(context, visit, { status: 400, reason: 'session', detail: 'no Mcp-Session-Id header' });
    if (modernRevisionOf(message.body.params) !== undefined) return this.callShared(visit);
    refuseVisit(context, visit, {
      status: 400,
      reason: 'malformed',
      detail: '_meta lacks the protocol version',
      code: RpcCode.invalidParams,
    });
  }

  close(): Promise<void> {
    return this.children.close();
  }

  private openSession(visit: Visit): void {
    if (!this.children.admits(visit)) return;
    const sessionId = randomUUID();
    const key = `session ${sessionId}`;
    const session = new ChildSession(this.context, this.startLink, sessionId, visit.principal, (why) =>
      this.children.end(key, why),
    );
    this.children.add(key, session, visit);
    session.visit(visit);
  }

  private callShared(visit: Visit): void {
    const key = `principal ${JSON.stringify(visit.principal?.id)}`;
    const running = this.children.use(key, visit);
    if (running || !this.children.admits(visit)) return running?.visit(visit);
    const child: SharedChild = new SharedChild(this.context, this.startLink, (why) =>
      this.children.end(key, why, child),
    );
    this.children.add(key, child, visit);
    child.visit(visit);
  }
}
