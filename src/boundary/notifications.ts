import { RpcCode } from '../protocol/errors.js';
import { drive, wait, type Eventually, type Steps } from '../protocol/eventually.js';
import { member, stringMember } from '../protocol/json.js';
import type { NotificationMessage } from '../wire/message.js';
import { errorText } from '../wire/replies.js';
import { blockOf } from './blocks.js';
import { screenInputRequests, screenTask } from './embedded.js';
import type { Exchange } from './exchange.js';
import { isHooked, NO_PARAMS, Screening } from './screening.js';
import { rewritten, type Arrival, type Session } from './session.js';

/** Transports stop reading well before this; it bounds those that cannot. */
const MOST_WAITING = 16_384;
const REQUEST_METHOD =
  /^(?:tools|prompts|resources|sampling|elicitation|roots|tasks|subscriptions|completion|logging|llm)\//;

export function relayNotification(session: Session, arrival: Arrival<NotificationMessage>): Eventually<void> {
  const { context } = session;
  const { from, message, route } = arrival;
  const { method } = message;
  const order = session.order[from];
  if (REQUEST_METHOD.test(method)) {
    // Some servers run a request that has no id, and no response chain could follow it.
    context.refuse({ reason: 'ambiguous', detail: 'a request without an id', from, method }, route.caller);
    return route.answer(
      errorText(undefined, { code: RpcCode.invalidRequest, message: 'Refused: a request without an id' }),
      400,
    );
  }
  if (order.waiting >= MOST_WAITING) {
    context.refuse({ reason: 'limit', detail: 'notifications waiting for a chain', from, method }, route.caller);
    return route.dismiss?.();
  }

  const cancelled = method === 'notifications/cancelled' ? cancelledBy(session, arrival) : undefined;
  if (cancelled?.from === from) {
    const neverLeft = cancelled.state === 'checking';
    session.exchanges.cancel(cancelled);
    if (neverLeft) return route.dismiss?.();
  }
  const token = method === 'notifications/progress' ? member(message.body.params, 'progressToken') : undefined;
  const sent = drive(
    send(session, arrival, token === undefined ? order.aheadOfAll() : order.aheadOfCall(token), cancelled),
  );
  if (sent) order.hold(token, sent);
  return sent;
}

function cancelledBy({ exchanges }: Session, { from, message }: Arrival<NotificationMessage>): Exchange | undefined {
  const id = member(message.body.params, 'requestId');
  // A modern server ends a subscription by cancelling the client's request for it.
  const subscription = from === 'server' ? exchanges.get('client', id) : undefined;
  return exchanges.get(from, id) ?? (subscription?.method === 'subscriptions/listen' ? subscription : undefined);
}

function* send(
  session: Session,
  arrival: Arrival<NotificationMessage>,
  ahead: Promise<unknown> | undefined,
  cancelled?: Exchange,
): Steps<void> {
  const { from, message, route, settle } = arrival;
  const screened =
    message.method === 'notifications/tasks' || isHooked(session.context.engine, message.method, 'request');
  const text = screened ? yield* screen(session, arrival) : message.text;
  if (ahead) yield* wait(ahead);
  if (text === undefined) route.dismiss?.();
  else {
    settle?.({ forwarded: text });
    route.forward({ text, message, exchange: cancelled });
  }
  if (cancelled && cancelled.from !== from) session.exchanges.cancel(cancelled);
}

/** The text to forward, or nothing when the notification is blocked. */
function* screen(
  { context, exchanges }: Session,
  { from, message, route, settle }: Arrival<NotificationMessage>,
): Steps<string | undefined> {
  const call = exchanges.begin(from, message, route);
  const screening = new Screening(context, call, from, message.text.length);
  const received = message.body.params ?? NO_PARAMS;
  let code: number | undefined;
  try {
    let params: unknown = received;
    if (message.method === 'notifications/tasks') {
      params = yield* screenTask(
        screening,
        yield* screenInputRequests(screening, params),
        stringMember(params, 'taskId'),
      );
    }
    params = yield* screening.cross(message.method, 'request', params, { received: message.text });
    return params === received ? message.text : rewritten(message, 'params', params);
  } catch (thrown) {
    const block = blockOf(thrown, call.scope.traceId, context);
    settle?.(block.verdict);
    code = block.error.code;
    return undefined;
  } finally {
    context.engine.end(call, { code });
  }
}
