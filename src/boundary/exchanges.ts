import type { OperationEnd } from '../chain/observer.js';
import type { ReplyRecord } from '../chain/records.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import { RpcCode } from '../protocol/errors.js';
import { member, stringMember } from '../protocol/json.js';
import { modernRevisionOf } from '../protocol/mcp.js';
import type { NotificationMessage, RequestId, RequestMessage } from '../wire/message.js';
import { errorText } from '../wire/replies.js';
import type { Call } from '../chain/crossing.js';
import type { BoundaryContext } from './context.js';
import { labelOf } from './label.js';
import { Exchange, type PastCall, type Route } from './exchange.js';
import { otherSide, type Side } from './side.js';
import { directionOf, isRecorded } from './screening.js';
import { carrierOf } from './trace-context.js';

const ABANDONED_KEPT = 65_536;
const LONGEST_ABANDONED_ID = 128;

/** One session's calls in flight. Ids are per side, and `1` is not `"1"`. */
export class Exchanges {
  /** What the session's `initialize` agreed on. */
  revision: string | undefined;
  private readonly open = { client: new Map<RequestId, Exchange>(), server: new Map<RequestId, Exchange>() };
  /** Ids that the other side may still answer. Reusing one would pass that answer off as another call's. */
  private abandoned: BoundedMap<string, true> | undefined;

  private readonly onFail = (exchange: Exchange, why: string): void => this.fail(exchange, why);

  constructor(private readonly context: BoundaryContext) {}

  get size(): number {
    return this.open.client.size + this.open.server.size;
  }

  get(from: Side, id: unknown): Exchange | undefined {
    return this.open[from].get(id as RequestId);
  }

  of(from: Side): Exchange[] {
    return [...this.open[from].values()];
  }

  isTaken(from: Side, id: RequestId): boolean {
    return this.open[from].has(id) || (this.abandoned?.has(keyOf(from, id)) ?? false);
  }

  /** Whether `id` was abandoned. Its answer has now come, so it is free again. */
  reclaim(from: Side, id: RequestId): boolean {
    return this.abandoned?.delete(keyOf(from, id)) ?? false;
  }

  /** Opens the operation for a request, or for a notification that is hooked. */
  begin(from: Side, message: RequestMessage | NotificationMessage, { caller, trace }: Route): Call {
    const { method } = message;
    const { params } = message.body;
    const { engine, options } = this.context;
    const name = method === 'tools/call' || method === 'prompts/get' ? stringMember(params, 'name') : undefined;
    const uri = method.startsWith('resources/') ? stringMember(params, 'uri') : undefined;
    const revision = modernRevisionOf(params) ?? this.revision;
    if (revision !== undefined) engine.noteRevision(revision);
    const id = message.kind === 'request' ? message.id : undefined;
    const start = {
      kind: 'relay' as const,
      method: labelOf(method),
      name: name === undefined ? undefined : labelOf(name),
      requestId: typeof id === 'string' ? labelOf(id) : id?.toString(),
      sessionId: caller.sessionId,
      protocolVersion: revision === undefined ? undefined : labelOf(revision),
      transport: options.transports?.[from],
      meta: carrierOf(member(params, '_meta')),
      headers: trace,
      inProcess: options.inProcess === from,
      at: performance.now(),
    };
    return engine.begin(start, { method, name: name ?? uri }, caller);
  }

  add(from: Side, request: RequestMessage, route: Route): Exchange {
    const exchange = new Exchange(from, request, this.begin(from, request, route), route, this.onFail);
    if (!this.open[from].has(exchange.id)) this.open[from].set(exchange.id, exchange);
    this.context.enter(exchange);
    return exchange;
  }

  /** Opens a client's finished call again, for an answer that the upstream replays. */
  reopen({ id, idText, operation: { method, name }, tools, taskId }: PastCall, route: Route): Exchange {
    const params = Object.freeze({ [method.startsWith('resources/') ? 'uri' : 'name']: name, taskId });
    const exchange = this.add(
      'client',
      { kind: 'request', id, method, body: { params }, text: `{"id":${idText}}` },
      route,
    );
    exchange.tools = tools;
    exchange.state = 'forwarded';
    exchange.forwardedAt = performance.now();
    return exchange;
  }

  finish(exchange: Exchange, end: OperationEnd): void {
    if (exchange.isOver) return;
    exchange.state = 'over';
    exchange.params = undefined;
    const open = this.open[exchange.from];
    if (open.get(exchange.id) === exchange) open.delete(exchange.id);
    this.context.engine.end(exchange.call, end);
    exchange.onOver?.(end);
    exchange.onOver = undefined;
    this.context.leave(exchange);
  }

  /** Ends a call that its sender no longer wants. */
  cancel(exchange: Exchange): void {
    if (exchange.isOver) return;
    this.abandon(exchange);
    this.giveUp(exchange, { kind: 'cancelled' }, { errorType: 'cancelled' });
    exchange.route.dismiss?.();
  }

  /** Answers a call with an error, because the other side's answer will not come or cannot be used. */
  fail(exchange: Exchange, message: string, http: { upstream?: number; status?: number } = {}): void {
    if (exchange.isOver) return;
    const code = RpcCode.internalError;
    const refused = http.upstream !== undefined && http.upstream >= 300;
    this.giveUp(exchange, { kind: refused ? 'error' : 'lost', httpStatus: http.upstream }, { code });
    const data = { traceId: exchange.call.scope.traceId, httpStatus: refused ? http.upstream : undefined };
    exchange.route.answer(errorText(exchange.idText, { code, message, data }), http.status);
  }

  /** Ends a call that could not be sent, when its sender will hear of that some other way. */
  lose(exchange: Exchange): void {
    if (!exchange.isOver) this.giveUp(exchange, { kind: 'lost' }, { errorType: 'connection_error' });
  }

  /** Keeps the id of a call that is about to end out of use, since the other side may still be working on it. */
  abandon({ from, id, state }: Exchange): void {
    if (state !== 'forwarded') return;
    this.abandoned ??= new BoundedMap(ABANDONED_KEPT, () => this.context.evicted('abandoned_ids'));
    this.abandoned.set(keyOf(from, id), true);
  }

  private giveUp(exchange: Exchange, reply: ReplyRecord, end: OperationEnd): void {
    const { call, from, method, state } = exchange;
    if (state === 'forwarded') {
      exchange.upstream?.end(reply.kind === 'lost' ? { errorType: 'connection_error' } : end);
      const crossing = { event: method, direction: directionOf(this.context, otherSide(from)) };
      const upstreamMs = performance.now() - exchange.forwardedAt;
      if (isRecorded(call, method, 'response')) this.context.engine.noReply(call, crossing, { ...reply, upstreamMs });
    }
    call.cancellation.cancel(this.context.draining ? 'shutdown' : 'cancelled');
    this.finish(exchange, end);
  }
}

function keyOf(from: Side, id: RequestId): string {
  return `${from} ${typeof id} ${String(id).slice(0, LONGEST_ABANDONED_ID)}`;
}
