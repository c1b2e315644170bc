import { stringifyKeepingNumbers } from '../wire/exact-numbers.js';
import type { Message } from '../wire/message.js';
import type { BoundaryContext, TapVerdict } from './context.js';
import type { Exchanges } from './exchanges.js';
import type { NotificationOrder } from './notification-order.js';
import type { Route } from './exchange.js';
import type { Side } from './side.js';

/** The state of one conversation between a client and a server. */
export interface Session {
  readonly context: BoundaryContext;
  readonly exchanges: Exchanges;
  readonly order: Readonly<Record<Side, NotificationOrder>>;
  /** The client's answers to the server's requests come on other connections, which share no state with this one. */
  readonly stateless: boolean;
  /** Set once a side has gone. Nothing could end a call that began after that. */
  readonly gone: { side: Side; why: string } | undefined;
}

/** One message that has just come in. */
export interface Arrival<Kind extends Message> {
  readonly from: Side;
  readonly message: Kind;
  readonly route: Route;
  /** Tells the tap, if there is one, what became of the message. */
  readonly settle: ((verdict: TapVerdict) => void) | undefined;
}

/** The message's text with one of its top-level members changed. */
export function rewritten({ body, text }: Message, key: 'params' | 'result' | 'error', value: unknown): string {
  return stringifyKeepingNumbers({ ...body, [key]: value }, body, text);
}
