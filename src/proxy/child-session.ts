import { Boundary } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import type { Caller, Exchange, Outgoing, Route } from '../boundary/exchange.js';
import type { Principal } from '../protocol/interceptor.js';
import { member } from '../protocol/json.js';
import { LEGACY_REVISIONS } from '../protocol/mcp.js';
import type { ChildLink, StartLink } from './child-link.js';
import { EventStream, SessionStreams } from './session-streams.js';
import { acceptsEvents, isInitialize, refuseVisit, routeOf, type Visit } from './visit.js';

/** Plays the Streamable HTTP server for one legacy session of a stdio server. */
export class ChildSession {
  private readonly boundary: Boundary;
  private readonly link: ChildLink;
  private readonly streams: SessionStreams;
  /** The calls with the child, oldest first. */
  private readonly calls = new Map<Exchange, EventStream>();

  constructor(
    private readonly context: BoundaryContext,
    startLink: StartLink,
    private readonly sessionId: string,
    principal: Principal | undefined,
    private readonly onEnded: (why: string) => void,
  ) {
    this.boundary = new Boundary(context);
    this.streams = new SessionStreams(context, () => this.boundary.exchanges.revision);
    const route: Route = {
      caller: { principal, sessionId },
      forward: (outgoing) => this.deliver(outgoing),
      answer: (text) => this.link.send(text),
    };
    this.link = startLink({
      onMessage: (message) => void this.boundary.receive('server', message, route),
      congestion: () => this.streams.congestion() ?? this.boundary.congestion('server'),
    });
    void this.link.ended.then(({ why }) => onEnded(why));
  }

  visit(visit: Visit): void {
    const { message, headers, reply, principal } = visit;
    const revision = headers['mcp-protocol-version']?.toString();
    const opening = visit.sessionId === undefined;
    if (
      !opening &&
      revision !== undefined &&
      !LEGACY_REVISIONS.includes(revision) &&
      revision !== this.boundary.exchanges.revision
    ) {
      return refuseVisit(this.context, visit, {
        status: 400,
        reason: 'session',
        detail: 'an unknown MCP-Protocol-Version',
      });
    }
    if (!opening && isInitialize(visit)) {
      return refuseVisit(this.context, visit, {
        status: 400,
        reason: 'session',
        detail: 'the session is already initialized',
      });
    }
    reply.headers = { 'mcp-session-id': this.sessionId };
    if (!message) return this.streams.connect(reply, Number(headers['last-event-id']));
    if (opening)
      reply.onClose(
        (left) => (left || this.boundary.exchanges.revision === undefined) && this.onEnded('The session did not start'),
      );

    const stream = new EventStream(reply, acceptsEvents(visit));
    const caller: Caller = { principal, sessionId: this.sessionId };
    const route = routeOf(visit, caller, (outgoing) => this.send(outgoing, stream));
    route.answer = (text, status) => this.streams.finish(stream, text, status);
    void this.boundary.receive('client', message, route);
  }

  keepAlive(): void {
    for (const stream of [this.streams.standalone, ...this.calls.values()]) this.streams.keepAlive(stream);
  }

  close(why: string): Promise<void> {
    this.boundary.disconnect('server', why);
    this.streams.standalone.reply?.end();
    return this.link.stop();
  }

  private send(outgoing: Outgoing, stream: EventStream): void {
    const { text, message, exchange } = outgoing;
    this.link.send(text, outgoing);
    if (message.kind !== 'request' || !exchange) {
      // Holding the 202 slows a client that sends faster than the child reads.
      const congestion = this.link.congestion();
      return congestion ? void congestion.then(() => stream.reply?.end()) : stream.reply?.end();
    }
    if (exchange.isOver) return;
    this.calls.set(exchange, stream);
    exchange.onOver = ({ errorType }) => {
      this.calls.delete(exchange);
      if (errorType !== 'cancelled') return;
      stream.finished = true;
      stream.reply?.endUnanswered();
    };
  }

  private deliver(outgoing: Outgoing): void {
    const { text, message, exchange } = outgoing;
    if (message.kind !== 'response')
      return this.streams.send(this.streamFor(message.method, message.kind, message.body.params), text);
    if (exchange) exchange.route.answer(text);
    else this.context.dropped('no_stream');
  }

  /** stdio does not say which call a message belongs to. Progress has its token; the rest goes with the newest call. */
  private streamFor(method: string, kind: 'request' | 'notification', params: unknown): EventStream {
    const calls = [...this.calls].filter(([, stream]) => stream.acceptsEvents);
    if (method === 'notifications/progress') {
      const token = member(params, 'progressToken');
      const own = calls.find(([exchange]) => exchange.progressToken === token)?.[1];
      if (own) return own;
    }
    const { standalone } = this.streams;
    const likelyOfACall = kind === 'request' || method === 'notifications/message';
    const newest = calls.findLast(([, stream]) => stream.isConnected)?.[1];
    return newest && (likelyOfACall || !standalone.isConnected) ? newest : standalone;
  }
}
