import { Boundary, type Incoming } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import type { Exchange, Outgoing } from '../boundary/exchange.js';
import { RpcCode } from '../protocol/errors.js';
import { member } from '../protocol/json.js';
import { MetaKey } from '../protocol/mcp.js';
import { idTextOf, parseMessage, type Message } from '../wire/message.js';
import { errorText } from '../wire/replies.js';
import { textAt } from '../wire/scan.js';
import { spliceValue } from '../wire/splice.js';
import type { ChildLink, StartLink } from './child-link.js';
import type { Congestion } from './flow.js';
import { acceptsEvents, routeOf, type Visit } from './visit.js';

const LONGEST_BACKLOG = 16 * 1024 * 1024;
const PROGRESS_TOKEN = ['params', '_meta', 'progressToken'];
const STATUS_OF_ERROR = new Map<unknown, number>([
  [RpcCode.methodNotFound, 404],
  [RpcCode.headerMismatch, 400],
  [RpcCode.missingCapability, 400],
  [RpcCode.unsupportedRevision, 400],
]);

interface SharedCall {
  readonly visit: Visit;
  readonly boundary: Boundary;
  readonly exchange: Exchange;
  /** The caller's own progress token, as JSON text. */
  readonly tokenText: string | undefined;
  readonly wantsLogs: boolean;
  /** The request lacks what its revision requires in `_meta`. */
  readonly incomplete: boolean;
}

/**
 * One stdio server behind many modern HTTP calls. Callers choose their ids and progress tokens without knowing of each
 * other, so the child is given a number of ours for both, and the caller's are put back on the way out.
 */
export class SharedChild {
  private readonly link: ChildLink;
  private readonly calls = new Map<unknown, SharedCall>();
  private readonly boundaries = new Set<Boundary>();
  private lastId = 0;
  private congested: Congestion;

  constructor(
    private readonly context: BoundaryContext,
    startLink: StartLink,
    onEnded: (why: string) => void,
  ) {
    const congestion = (): Congestion => {
      const { congested } = this;
      this.congested = undefined;
      return congested;
    };
    this.link = startLink({ onMessage: (message) => this.dispatch(message), congestion });
    void this.link.ended.then(({ why }) => onEnded(why));
  }

  visit(visit: Visit): void {
    const { message, principal, reply } = visit;
    if (!message) return;
    const boundary = new Boundary(this.context);
    this.boundaries.add(boundary);
    void boundary.receive(
      'client',
      message,
      routeOf(visit, { principal }, (outgoing) => this.send(outgoing, visit, boundary)),
    );
    reply.onClose((left) => {
      this.boundaries.delete(boundary);
      if (left) boundary.disconnect('client', 'The client has left');
    });
  }

  keepAlive(): void {
    for (const { visit } of this.calls.values()) if (acceptsEvents(visit)) visit.reply.comment('');
  }

  close(why: string): Promise<void> {
    for (const boundary of this.boundaries) boundary.disconnect('server', why);
    return this.link.stop();
  }

  private send(outgoing: Outgoing, visit: Visit, boundary: Boundary): void {
    const { text, exchange, params } = outgoing;
    if (!exchange) return;
    const id = ++this.lastId;
    const tokenText = exchange.progressToken === undefined ? undefined : textAt(text, PROGRESS_TOKEN);
    const has = (key: string): boolean =>
      member(member(params, '_meta'), `io.modelcontextprotocol/${key}`) !== undefined;
    this.calls.set(id, {
      visit,
      boundary,
      exchange,
      tokenText,
      wantsLogs: has('logLevel'),
      incomplete: !has('clientCapabilities'),
    });
    exchange.onOver = ({ errorType }) => {
      this.calls.delete(id);
      if (errorType === 'cancelled')
        this.link.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":${id}}}`);
    };
    const renumbered = spliceValue(text, ['id'], String(id));
    this.link.send(
      tokenText === undefined ? renumbered : spliceValue(renumbered, PROGRESS_TOKEN, String(id)),
      outgoing,
    );
  }

  private dispatch(message: Incoming): void {
    if (message.kind === 'batch') return message.members.forEach((each) => this.dispatch(each));
    if (message.kind === 'request') {
      this.context.refuse({
        reason: 'unexpected',
        detail: 'a request from a modern server',
        from: 'server',
        method: message.method,
      });
      return this.link.send(
        errorText(idTextOf(message), { code: RpcCode.methodNotFound, message: 'This revision has no server requests' }),
      );
    }
    const call = this.callOf(message);
    if (!call) {
      if (message.kind === 'fault')
        this.context.refuse({ reason: message.reason, detail: message.detail, from: 'server' });
      else this.context.dropped('no_stream');
      return;
    }
    const { boundary, exchange } = call;
    void boundary.receive('server', message.kind === 'fault' ? message : this.restored(message, call), {
      caller: exchange.call.caller,
      answers: exchange,
      forward: (outgoing) => this.deliver(outgoing, call),
      answer: () => {},
    });
    this.congested ??= boundary.congestion('server');
  }

  private callOf(message: Exclude<Incoming, { kind: 'batch' | 'request' }>): SharedCall | undefined {
    if (message.kind === 'fault') return message.isResponse ? this.calls.get(Number(message.idText)) : undefined;
    if (message.kind === 'response') return this.calls.get(message.id);
    const { params } = message.body;
    const id =
      member(member(params, '_meta'), MetaKey.subscriptionId) ??
      member(params, 'progressToken') ??
      member(params, 'requestId');
    if (id !== undefined || message.method !== 'notifications/message') return this.calls.get(id);
    // A log line names no call. It is delivered only when there is no doubt whose it is.
    const listening = [...this.calls.values()].filter(({ wantsLogs }) => wantsLogs);
    return listening.length === 1 ? listening[0] : undefined;
  }

  /** The message with the caller's own id and progress token. */
  private restored(message: Message, { exchange: { id, idText, method }, tokenText }: SharedCall): Incoming {
    if (message.kind === 'response' && method !== 'subscriptions/listen') {
      return { ...message, id, text: spliceValue(message.text, ['id'], idText), body: { ...message.body, id } };
    }
    const replacements: [string[], string | undefined][] = [
      [['id'], idText],
      [['result', '_meta', MetaKey.subscriptionId], idText],
      [['params', '_meta', MetaKey.subscriptionId], idText],
      [['params', 'requestId'], idText],
      [['params', 'progressToken'], tokenText],
    ];
    let { text } = message;
    for (const [path, value] of replacements)
      if (value !== undefined && textAt(text, path) !== undefined) text = spliceValue(text, path, value);
    return parseMessage(text, this.context.limits.depth);
  }

  private deliver({ text, message }: Outgoing, { visit, incomplete }: SharedCall): void {
    if (message.kind === 'response') {
      const code = member(message.body.error, 'code');
      visit.reply.finish(text, incomplete && code === RpcCode.invalidParams ? 400 : STATUS_OF_ERROR.get(code));
    } else if (visit.reply.backlog > LONGEST_BACKLOG) {
      // Pausing the child for one slow reader would stop every other call too.
      this.context.dropped('slow_reader');
      visit.reply.cut();
    } else if (acceptsEvents(visit)) visit.reply.event({ event: 'message' }, text);
    else this.context.dropped('no_stream');
  }
}
