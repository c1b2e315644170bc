import { RpcCode } from '../protocol/errors.js';
import type { Steps } from '../protocol/eventually.js';
import { isObject, member } from '../protocol/json.js';
import { idTextOf, type ResponseMessage } from '../wire/message.js';
import { errorText } from '../wire/replies.js';
import { blockOf } from './blocks.js';
import { screenAnswer } from './embedded.js';
import { otherSide } from './side.js';
import { Screening } from './screening.js';
import { rewritten, type Arrival, type Session } from './session.js';

/** A response that matches no request in flight. It is never forwarded unchecked. */
export function* relayOrphan(session: Session, arrival: Arrival<ResponseMessage>): Steps<void> {
  const { context, exchanges } = session;
  const { from, message, route } = arrival;
  if (message.id === null || Number(route.httpStatus) >= 400)
    return route.forward({ text: connectionError(session, message), message });
  if (session.stateless && from === 'client') return yield* relayByShape(session, arrival);
  if (exchanges.reclaim(otherSide(from), message.id)) context.dropped('cancelled');
  else context.refuse({ reason: 'unexpected', detail: 'a response to no request in flight', from }, route.caller);
  route.dismiss?.();
}

/** An error that answers no call meets no chain. Where a chain could have changed it, only its code goes on. */
function connectionError({ context }: Session, { text, body }: ResponseMessage): string {
  const guarded = context.engine.policy.links.some(({ mode, allReplies }) => mode === 'active' && allReplies);
  if (!guarded && body.error != null) return text;
  const code = member(body.error, 'code');
  return errorText(undefined, {
    code: typeof code === 'number' ? code : RpcCode.internalError,
    message: 'An error that answers no request',
  });
}

function* relayByShape(
  { context, exchanges }: Session,
  { from, message, route, settle }: Arrival<ResponseMessage>,
): Steps<void> {
  const { result, error } = message.body;
  const method = member(result, 'action')
    ? 'elicitation/create'
    : member(result, 'roots')
      ? 'roots/list'
      : 'sampling/createMessage';
  // The answer to a ping.
  if (isObject(result) && Object.keys(result).length === 0) return route.forward({ text: message.text, message });
  const call = exchanges.begin(from, { kind: 'notification', method, body: {}, text: '' }, route);
  const screening = new Screening(context, call, from, message.text.length);
  let text = message.text;
  let code: number | undefined;
  try {
    if (error == null) {
      const screened = yield* screenAnswer(screening, result);
      if (screened !== result) text = rewritten(message, 'result', screened);
    } else {
      const payload = Object.freeze({ error });
      const screened = yield* screening.cross(method, 'response', payload, { partial: true, reply: { kind: 'error' } });
      if (screened !== payload) text = rewritten(message, 'error', member(screened, 'error'));
    }
    settle?.({ forwarded: text });
  } catch (thrown) {
    const block = blockOf(thrown, call.scope.traceId, context);
    settle?.(block.verdict);
    [text, code] = [errorText(idTextOf(message), block.error), block.error.code];
  }
  context.engine.end(call, { code });
  route.forward({ text, message });
}
