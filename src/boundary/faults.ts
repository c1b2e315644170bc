import { RpcCode } from '../protocol/errors.js';
import { idTextOf, type Batch, type Fault } from '../wire/message.js';
import { errorText } from '../wire/replies.js';
import { refusalMessage } from './refusal-message.js';
import type { Exchange, Route } from './exchange.js';
import { otherSide, type Side } from './side.js';
import type { Session } from './session.js';

/** Refuses what could not be read, and tells whoever is left waiting because of it. */
export function refuseFault(session: Session, from: Side, fault: Fault, route: Route): void {
  const { reason, detail, code, idText, isRequest, isResponse } = fault;
  session.context.refuse({ reason, detail, from }, route.caller);
  const message = refusalMessage(reason, detail);
  const waiting = isResponse ? answeredBy(session, from, fault, route) : undefined;
  waiting?.fail(`${message}, in the ${from}'s answer`);
  const status = detail === 'limits.messageSize' ? 413 : 400;
  // An error under the id of a response would look like the answer to one of the sender's own requests.
  if (isRequest && idText !== undefined && !(waiting && from === 'server'))
    route.answer(errorText(idText, { code, message }), status);
  else if (from === 'client') route.answer(errorText(isResponse ? undefined : idText, { code, message }), status);
  else route.dismiss?.();
}

function answeredBy({ exchanges }: Session, from: Side, { idText, reason }: Fault, route: Route): Exchange | undefined {
  const asker = otherSide(from);
  const sole = (): Exchange | undefined => {
    const open = exchanges.of(asker).filter(({ state }) => state === 'forwarded');
    return open.length === 1 && reason === 'limit' ? open[0] : undefined;
  };
  const exchange =
    route.answers !== undefined
      ? route.answers
      : idText === undefined
        ? sole()
        : exchanges.get(asker, JSON.parse(idText));
  return exchange?.state === 'forwarded' ? exchange : undefined;
}

/** A client's batch is refused whole, with an error for each request in it. */
export function refuseBatch({ context }: Session, { members }: Batch, route: Route): void {
  context.refuse({ reason: 'ambiguous', detail: 'a batch', from: 'client' }, route.caller);
  const error = { code: RpcCode.invalidRequest, message: 'Refused: a batch; send each message on its own' };
  const errors = members
    .filter((member) => member.kind === 'request')
    .map((request) => errorText(idTextOf(request), error));
  route.answer(errors.length > 0 ? `[${errors.join(',')}]` : errorText(undefined, error), 400);
}
