import type { Boundary, Incoming } from '../boundary/boundary.js';
import { mirroredHeaders, type Headers } from '../boundary/mirrored-headers.js';
import type { Exchange, Outgoing, PastCall, Route } from '../boundary/exchange.js';
import { RpcCode } from '../protocol/errors.js';
import type { SseFields } from '../wire/sse.js';
import type { Congestion } from './flow.js';
import { ACCEPT, httpFailure, type Abort, type HttpClient, type ResponseHandlers } from './http-client.js';
import { returnedHeaders, upstreamHeaders } from './relayed-headers.js';
import { routeOf, type Visit } from './visit.js';

/** How long a call whose stream broke waits for its client to resume. A later answer is still checked and delivered. */
const RESUME_MS = 60_000;
const EVENT_IDS_PER_CALL = 16;
/** A call in flight keeps its own latest event ids, since a chatty one can push them out of the session's table. */
const latestEventIds = new WeakMap<Exchange, string[]>();

/** What the requests of one upstream session share. A request outside any session has one to itself. */
export interface Conversation {
  readonly boundary: Boundary;
  readonly streams: Set<RelayedVisit>;
  /** In a session: the call that each SSE event id belongs to, for a client that resumes from it. */
  calls?: Map<string, PastCall>;
  endedUpstream?: boolean;
}

/** One HTTP request, relayed, and everything that comes back for it. */
export class RelayedVisit implements ResponseHandlers {
  private readonly route: Route;
  private readonly headers: Headers;
  /** The call that this response may answer. */
  private exchange: Exchange | undefined;
  private past: PastCall | undefined;
  private status: number | undefined;
  private resumable = false;
  private abort: Abort | undefined;
  private readonly checking = new Set<Promise<unknown>>();

  constructor(
    private readonly visit: Visit,
    private readonly conversation: Conversation,
    private readonly client: HttpClient,
    private readonly passthrough: boolean,
    private readonly onStatus?: (status: number, sessionId: string | undefined) => void,
  ) {
    const { principal, sessionId, headers } = visit;
    const route = routeOf(visit, { principal, sessionId }, (outgoing) => this.post(outgoing));
    this.route = { ...route, dismiss: () => this.stop() };
    this.headers = { ...upstreamHeaders(headers, passthrough), 'mcp-session-id': sessionId };
  }

  /** Settles, or returns, once the request has been sent on or refused. */
  start(): unknown {
    const { message, method, headers, reply } = this.visit;
    const { boundary, calls } = this.conversation;
    let handled: unknown;
    if (message) {
      handled = boundary.receive('client', message, this.route);
      const opened = message.kind === 'request' ? boundary.exchanges.get('client', message.id) : undefined;
      if (opened?.route === this.route) this.exchange = opened;
    } else {
      const eventId = String(headers['last-event-id']);
      const isResumed = (exchange: Exchange): boolean | undefined => latestEventIds.get(exchange)?.includes(eventId);
      this.past = calls?.get(eventId) ?? boundary.exchanges.of('client').find(isResumed)?.summary();
      const open = this.past && boundary.exchanges.get('client', this.past.id);
      if (open && open.call.operation === this.past?.operation)
        [this.exchange, open.route, this.resumable] = [open, this.route, true];
      this.send({ method, headers: this.headers });
    }
    reply.onClose((left) => left && this.onLeft());
    return handled;
  }

  /** Ends both halves. */
  stop(): void {
    const { message, reply } = this.visit;
    this.abort?.();
    this.conversation.streams.delete(this);
    if (message && message.kind !== 'request') reply.end();
    else reply.endUnanswered();
  }

  onHead(status: number, headers: Headers, isStream: boolean): void {
    this.status = status;
    this.visit.reply.headers = returnedHeaders(headers, this.passthrough);
    this.onStatus?.(status, headers['mcp-session-id']?.toString());
    if (isStream) this.visit.reply.openStream();
  }

  onMessage(message: Incoming, fields?: SseFields): void {
    const { boundary } = this.conversation;
    const { reply } = this.visit;
    this.noteEvent(fields);
    const isReplay =
      !this.visit.message &&
      message.kind === 'response' &&
      message.id === this.past?.id &&
      this.exchange?.state !== 'forwarded';
    if (isReplay && this.past) this.exchange = boundary.exchanges.reopen(this.past, this.route);
    const handled = boundary.receive('server', message, {
      caller: this.route.caller,
      httpStatus: this.status,
      answers: this.exchange ?? null,
      forward: ({ text }) => (fields ? reply.event(fields, text) : reply.finish(text, this.status)),
      answer: (body) =>
        void this.client.send({
          method: 'POST',
          headers: { ...this.headers, 'last-event-id': undefined, accept: ACCEPT },
          body,
        }),
    });
    if (!(handled instanceof Promise)) return;
    this.checking.add(handled);
    void handled.then(() => this.checking.delete(handled));
  }

  onEmptyEvent(fields: SseFields, hasDataLine: boolean): void {
    this.noteEvent(fields);
    this.visit.reply.event(fields, hasDataLine ? '' : undefined);
  }

  onComment(text: string): void {
    this.visit.reply.comment(text);
  }

  onEnd(failure?: string): void {
    if (this.checking.size > 0) return void Promise.all(this.checking).then(() => this.onEnd(failure));
    const { exchange, status } = this;
    const { reply } = this.visit;
    const { boundary, streams } = this.conversation;
    streams.delete(this);
    const failed = httpFailure(status, failure);
    // On a stream that can be resumed, the upstream may hang up and let the client come back for the answer.
    if (exchange?.state === 'forwarded' && !this.resumable) {
      if (status === undefined ? failure !== 'ECONNREFUSED' : status < 300) boundary.exchanges.abandon(exchange);
      boundary.exchanges.fail(exchange, failed.why, failed);
    }
    this.awaitResume();
    if (status !== undefined && status < 300) reply.end(status);
    else reply.refuse(failed.status, { code: RpcCode.internalError, message: failed.why });
  }

  readonly congestion = (): Congestion =>
    this.visit.reply.congestion() ?? this.conversation.boundary.congestion('server');

  private post({ text, message, params, carrier, exchange }: Outgoing): void {
    const { tools } = this.conversation.boundary.context;
    let mirrored: Headers = {};
    if (message.kind === 'request') {
      this.exchange = exchange;
      mirrored = mirroredHeaders(message.method, message.body.params, params, this.visit.headers, tools);
    } else if (message.kind === 'notification' && this.visit.headers['mcp-method'] === message.method) {
      mirrored = { 'mcp-method': message.method };
    }
    this.send({ method: 'POST', headers: { ...this.headers, ...mirrored, ...carrier }, body: text });
  }

  private send(request: Parameters<HttpClient['send']>[0]): void {
    this.conversation.streams.add(this);
    this.abort = this.client.send(request, this);
  }

  private noteEvent(fields: SseFields | undefined): void {
    const { calls } = this.conversation;
    this.past ??= this.exchange?.summary();
    if (!fields?.id || !calls || !this.past) return;
    calls.set(fields.id, this.past);
    if (this.exchange)
      latestEventIds.set(
        this.exchange,
        [...(latestEventIds.get(this.exchange) ?? []), fields.id].slice(-EVENT_IDS_PER_CALL),
      );
    this.resumable = true;
  }

  /** Leaving cancels a modern call. In a legacy session the call goes on, and its answer is still checked and recorded. */
  private onLeft(): void {
    const { exchange, visit } = this;
    const { exchanges, stateless } = this.conversation.boundary;
    if (exchange && visit.modern) exchanges.cancel(exchange);
    else if (exchange && stateless) exchanges.lose(exchange);
    if (visit.method === 'GET' || this.resumable || exchange?.isOver) this.stop();
    this.awaitResume();
  }

  private awaitResume(): void {
    const { exchange, route } = this;
    if (!this.resumable || exchange?.state !== 'forwarded' || exchange.route !== route) return;
    const { exchanges } = this.conversation.boundary;
    const timer = setTimeout(() => {
      if (exchange.route !== route) return;
      exchanges.abandon(exchange);
      exchanges.lose(exchange);
    }, RESUME_MS).unref();
    exchange.onOver = () => clearTimeout(timer);
  }
}
