import { Boundary } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import { within } from '../protocol/eventually.js';
import { member } from '../protocol/json.js';
import { SESSION_END_MS, type HttpClient } from './http-client.js';
import { RelayedVisit, type Conversation } from './relayed-visit.js';
import { SessionTable, type Held } from './session-table.js';
import { isInitialize, type Backend, type Visit } from './visit.js';

const EVENT_IDS_KEPT = 1024;

/** HTTP in front of HTTP. Each request is relayed as one request, so sessions and resumption stay the upstream's own. */
export class HttpRelay implements Backend {
  private readonly sessions: SessionTable<Conversation & Held>;

  private readonly checking = new Map<string, Promise<unknown>>();

  constructor(
    private readonly context: BoundaryContext,
    private readonly client: HttpClient,
    private readonly options: { sessionIdleMs: number; passthrough: boolean },
  ) {
    this.sessions = new SessionTable(context, options.sessionIdleMs);
  }

  visit(visit: Visit): void {
    const { sessionId } = visit;
    if (sessionId !== undefined) {
      const session = this.sessions.require(sessionId, visit);
      if (!session) return;
      return this.relay(visit, session, (status) => {
        const gone = visit.method === 'DELETE' ? status < 300 : status === 404 && visit.method === 'POST';
        if (!gone) return;
        session.endedUpstream = true;
        // After the response, which may hold the upstream's own error.
        visit.reply.onClose(() => this.sessions.end(sessionId, 'The session has ended'));
      });
    }
    if (!isInitialize(visit)) return this.relayAlone(visit);
    if (!this.sessions.admits(visit)) return;
    const release = this.sessions.reserve();
    visit.reply.onClose(release);
    const conversation: Conversation = { boundary: new Boundary(this.context), streams: new Set() };
    this.relay(visit, conversation, (status, id) => {
      release();
      if (status < 300 && id !== undefined && !this.sessions.has(id))
        this.sessions.add(id, this.sessionOf(id, conversation), visit);
    });
  }

  async close(): Promise<void> {
    await this.sessions.close();
    await this.client.close();
  }

  /** Outside a session, a cancellation cannot be tied to one caller's request. It can still wait for any that it may mean. */
  private relayAlone(visit: Visit): void {
    const { message, principal } = visit;
    const conversation = { boundary: new Boundary(this.context, true), streams: new Set<RelayedVisit>() };
    const start = (): unknown => new RelayedVisit(visit, conversation, this.client, this.options.passthrough).start();
    const keyOf = (id: unknown): string => JSON.stringify([principal?.id, id]);
    const isCancel = message?.kind === 'notification' && message.method === 'notifications/cancelled';
    const ahead = isCancel ? this.checking.get(keyOf(member(message.body.params, 'requestId'))) : undefined;
    const handled = ahead ? ahead.then(start) : start();
    if (message?.kind !== 'request' || !(handled instanceof Promise)) return;
    const key = keyOf(message.id);
    this.checking.set(key, handled);
    void handled.then(() => this.checking.get(key) === handled && this.checking.delete(key));
  }

  private relay(
    visit: Visit,
    conversation: Conversation,
    onHead?: (status: number, sessionId: string | undefined) => void,
  ): void {
    new RelayedVisit(visit, conversation, this.client, this.options.passthrough, onHead).start();
  }

  private sessionOf(id: string, conversation: Conversation): Conversation & Held {
    conversation.calls = new BoundedMap(EVENT_IDS_KEPT, () => this.context.evicted('event_ids'));
    const close = async (why: string): Promise<void> => {
      const { boundary, streams, endedUpstream } = conversation;
      boundary.disconnect('server', why);
      for (const stream of streams) stream.stop();
      if (endedUpstream) return;
      // No other proxy will take this session up, so the upstream may as well let it go.
      const headers = { 'mcp-session-id': id, 'mcp-protocol-version': boundary.exchanges.revision };
      await within(SESSION_END_MS, new Promise((onEnd) => this.client.send({ method: 'DELETE', headers }, { onEnd })));
    };
    return Object.assign(conversation, { close });
  }
}
