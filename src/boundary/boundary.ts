import { randomUUID } from 'node:crypto';
import { allOf, drive, type Eventually } from '../protocol/eventually.js';
import type { Batch, Fault, Message, ResponseMessage } from '../wire/message.js';
import type { BoundaryContext } from './context.js';
import { Exchanges } from './exchanges.js';
import { refuseBatch, refuseFault } from './faults.js';
import { NotificationOrder } from './notification-order.js';
import { relayNotification } from './notifications.js';
import { relayOrphan } from './orphans.js';
import { relayRequest } from './requests.js';
import { relayResponse } from './responses.js';
import type { Exchange, Route } from './exchange.js';
import { otherSide, type Side } from './side.js';
import type { Session } from './session.js';

const NOTIFICATION_BACKLOG = 256;

export type Incoming = Message | Batch | Fault;

/**
 * Stands between one client and one server. Every message from either side goes to `receive`, and comes out through
 * its route, changed or not, or is answered in the other side's place. It does no I/O.
 */
export class Boundary implements Session {
  readonly exchanges: Exchanges;
  readonly order = { client: new NotificationOrder(), server: new NotificationOrder() };
  gone: Session['gone'];
  private key: string | undefined;

  constructor(
    readonly context: BoundaryContext,
    readonly stateless = false,
  ) {
    this.exchanges = new Exchanges(context);
  }

  /** Returns, or resolves, once the message has been forwarded, answered or dropped. Never throws or rejects. */
  receive(from: Side, message: Incoming, route: Route): Eventually<unknown> {
    if (message.kind === 'fault') return refuseFault(this, from, message, route);
    if (message.kind === 'batch') {
      if (from === 'client') return refuseBatch(this, message, route);
      return allOf(message.members.map((member) => this.receive(from, member, route)));
    }
    const settle = this.context.options.tap?.({
      from,
      session: (this.key ??= randomUUID()),
      caller: route.caller,
      text: message.text,
    });
    if (message.kind === 'request') return drive(relayRequest(this, { from, message, route, settle }));
    if (message.kind === 'notification') return relayNotification(this, { from, message, route, settle });
    const exchange = this.answeredBy(from, message, route);
    const arrival = { from, message, route, settle };
    return drive(exchange ? relayResponse(this, arrival, exchange) : relayOrphan(this, arrival));
  }

  /** `side` is gone. Its own calls are cancelled, and those that wait for it get an error that says `why`. */
  disconnect(side: Side, why: string): void {
    this.gone ??= { side, why };
    // An answer that has already arrived is still delivered.
    for (const exchange of this.exchanges.of(otherSide(side))) if (exchange.state !== 'answering') exchange.fail(why);
    for (const exchange of this.exchanges.of(side)) this.exchanges.cancel(exchange);
  }

  /** Set while so many of a side's notifications wait for their chains that reading from it should pause. */
  congestion(from: Side): Promise<unknown> | undefined {
    return this.order[from].waiting > NOTIFICATION_BACKLOG ? this.order[from].aheadOfAll() : undefined;
  }

  private answeredBy(
    from: Side,
    { id, body }: ResponseMessage,
    { answers, httpStatus = 200 }: Route,
  ): Exchange | undefined {
    // An HTTP error may lack the id, but it is the answer to the request that it came back for.
    const fits = id === null || id === answers?.id || (httpStatus >= 400 && body.error != null);
    const exchange = answers === undefined ? this.exchanges.get(otherSide(from), id) : fits ? answers : undefined;
    return exchange?.state === 'forwarded' ? exchange : undefined;
  }
}
