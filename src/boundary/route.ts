import type { Caller } from '../chain/crossing.js';
import type { TraceCarrier } from '../protocol/interceptor.js';
import type { Message } from '../wire/message.js';
import type { Exchange } from './exchange.js';

export type { Caller };

export type Side = 'client' | 'server';

export function otherSide(side: Side): Side {
  return side === 'client' ? 'server' : 'client';
}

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
