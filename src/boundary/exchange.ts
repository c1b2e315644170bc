import type { Call, Caller } from '../chain/crossing.js';
import type { OperationEnd, UpstreamScope } from '../chain/observer.js';
import type { Operation, TraceCarrier } from '../protocol/interceptor.js';
import { member, stringMember } from '../protocol/json.js';
import { modernRevisionOf } from '../protocol/mcp.js';
import { idTextOf, type Message, type RequestId, type RequestMessage } from '../wire/message.js';
import type { Side } from './side.js';

export type { Caller };

/** A message that may move on. */
export interface Outgoing {
  /** What to send: the original text unless something had to change. */
  readonly text: string;
  /** What arrived. */
  readonly message: Message;
  /** A request's params after mutation. */
  readonly params?: unknown;
  /** The trace context that a request carries on. */
  readonly carrier?: TraceCarrier;
  /** The call that this message opens, answers or cancels. */
  readonly exchange?: Exchange;
}

/** Where the consequences of one incoming message go. No method may throw. */
export interface Route {
  readonly caller: Caller;
  /** Trace context from HTTP headers. */
  readonly trace?: TraceCarrier;
  /** The HTTP status that the message came with. */
  readonly httpStatus?: number;
  /** On a stream that belongs to one call: the only call that a response may answer. Null if there is none. */
  readonly answers?: Exchange | null;
  /** On to the other side. */
  forward(outgoing: Outgoing): void;
  /** Back to the sender, in place of the other side. `httpStatus` is set when 200 would be wrong. */
  answer(text: string, httpStatus?: number): void;
  /** Nothing more will come of this message: it was dropped or cancelled. */
  dismiss?(): void;
}

/** Enough of a finished call to check its answer again. */
export interface PastCall {
  readonly id: RequestId;
  readonly idText: string;
  readonly operation: Operation;
  readonly tools: readonly string[] | undefined;
  /** The task that a `tasks/…` request asked about. */
  readonly taskId: string | undefined;
}

/** One request on its way: being checked, with the other side, having its answer checked, or over. */
export class Exchange {
  state: 'checking' | 'forwarded' | 'answering' | 'over' = 'checking';
  readonly id: RequestId;
  readonly idText: string;
  readonly method: string;
  readonly progressToken: unknown;
  /** Set for a request of revision 2026-07-28 or later. */
  readonly revision: string | undefined;
  /** As received, and then as forwarded. Let go when the call is over. */
  params: unknown;
  /** The names that the tool has had. */
  tools: readonly string[] | undefined;
  upstream: UpstreamScope | undefined;
  forwardedAt = 0;
  /** Lets the transport let go of what it holds for this call. */
  onOver: ((end: OperationEnd) => void) | undefined;

  constructor(
    readonly from: Side,
    request: RequestMessage,
    readonly call: Call,
    /** Where the answer goes. A resumed stream replaces it. */
    public route: Route,
    private readonly onFail: (exchange: Exchange, why: string) => void,
  ) {
    this.id = request.id;
    this.idText = idTextOf(request);
    this.method = request.method;
    this.params = request.body.params;
    this.progressToken = member(member(this.params, '_meta'), 'progressToken');
    this.revision = modernRevisionOf(this.params);
  }

  /** Answers the call with an internal error that says `why`. */
  fail(why: string): void {
    this.onFail(this, why);
  }

  summary(): PastCall {
    const { id, idText, call, tools, params } = this;
    return { id, idText, operation: call.operation, tools, taskId: stringMember(params, 'taskId') };
  }

  get isOver(): boolean {
    return this.state === 'over';
  }
}
