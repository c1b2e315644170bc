import { RpcCode } from '../protocol/errors.js';
import { wait, type Steps } from '../protocol/eventually.js';
import { isObject, member, stringMember } from '../protocol/json.js';
import { idTextOf, type RequestMessage } from '../wire/message.js';
import { errorText, resultText } from '../wire/replies.js';
import { blockedAnswer, blockOf } from './blocks.js';
import type { LocalMethods } from './context.js';
import { screenInputResponses, screenSubscriptions } from './embedded.js';
import type { Exchange } from './exchange.js';
import { labelOf } from './label.js';
import { refusalMessage } from './refusal-message.js';
import { otherSide } from './side.js';
import { NO_PARAMS, Screening } from './screening.js';
import { rewritten, type Arrival, type Session } from './session.js';
import { withTraceContext } from './trace-context.js';

export function* relayRequest(session: Session, arrival: Arrival<RequestMessage>): Steps<void> {
  const { context, exchanges } = session;
  const { from, message, route, settle } = arrival;
  if (!admit(session, arrival)) return;
  const exchange = exchanges.add(from, message, route);
  const { call } = exchange;
  const ahead = session.order[from].aheadOfAll();
  const received = message.body.params ?? NO_PARAMS;
  let params: unknown;
  let text: string;
  try {
    params = yield* screenParams(new Screening(context, call, from, message.text.length), message, received);
    text = params === received ? message.text : rewritten(message, 'params', params);
  } catch (thrown) {
    if (exchange.isOver) return;
    const block = blockOf(thrown, call.scope.traceId, context);
    const answer = blockedAnswer(block, exchange, context);
    settle?.(block.verdict);
    exchanges.finish(exchange, answer.end);
    return route.answer(answer.text);
  }
  if (ahead) yield* wait(ahead);
  if (exchange.isOver) return;
  settle?.({ forwarded: text });

  const { local, transports } = context.options;
  if (from === 'client' && local?.handles(message.method))
    return yield* wait(answerLocally(session, exchange, local, params));
  const name =
    message.method === 'tools/call' || message.method === 'prompts/get' ? stringMember(params, 'name') : undefined;
  if (message.method === 'tools/call')
    exchange.tools = [...new Set([call.operation.name, name])].filter((tool) => tool !== undefined);
  exchange.params = params;
  exchange.state = 'forwarded';
  exchange.upstream = call.scope.upstream({ name: name && labelOf(name), transport: transports?.[otherSide(from)] });
  exchange.forwardedAt = performance.now();
  const { carrier } = exchange.upstream;
  route.forward({ text: withTraceContext(text, params, carrier), message, params, carrier, exchange });
  if (session.stateless && from === 'server') {
    exchange.upstream.end({});
    exchanges.finish(exchange, {});
  }
}

function admit({ context, exchanges, gone }: Session, { from, message, route }: Arrival<RequestMessage>): boolean {
  if (gone) {
    context.refuse(
      { reason: 'session', detail: `the ${gone.side} has gone`, from, method: message.method },
      route.caller,
    );
    route.answer(errorText(idTextOf(message), { code: RpcCode.internalError, message: gone.why }), 502);
    return false;
  }
  const refusal = exchanges.isTaken(from, message.id)
    ? ({
        reason: 'ambiguous',
        detail: 'the id is already in flight',
        code: RpcCode.invalidRequest,
        status: 400,
      } as const)
    : context.isFull
      ? ({ reason: 'limit', detail: 'limits.inFlight', code: RpcCode.internalError, status: 429 } as const)
      : context.draining && from === 'client'
        ? ({
            reason: 'session',
            detail: 'the proxy is shutting down',
            code: RpcCode.internalError,
            status: 503,
          } as const)
        : undefined;
  if (!refusal) return true;
  const { reason, detail, code, status } = refusal;
  context.refuse({ reason, detail, from, method: message.method }, route.caller);
  route.answer(errorText(idTextOf(message), { code, message: refusalMessage(reason, detail) }), status);
  return false;
}

function* screenParams(screening: Screening, { method, text }: RequestMessage, received: unknown): Steps<unknown> {
  let params = received;
  if (member(params, 'inputResponses') !== undefined) params = yield* screenInputResponses(screening, params);
  if (method === 'subscriptions/listen') params = yield* screenSubscriptions(screening, params);
  return yield* screening.cross(method, 'request', params, { received: text });
}

async function answerLocally(
  { exchanges }: Session,
  exchange: Exchange,
  local: LocalMethods,
  params: unknown,
): Promise<void> {
  const { call, route, idText, method, revision } = exchange;
  const controller = new AbortController();
  call.cancellation.listen(() => controller.abort());
  const options = {
    signal: controller.signal,
    principal: call.caller.principal,
    headers: { traceparent: call.scope.traceparent },
  };
  const outcome = await Promise.resolve()
    .then(() => local.call(method, params, options))
    .catch(() => undefined);
  if (!outcome) return exchange.fail('Internal error');
  if (exchange.isOver) return;
  exchanges.finish(exchange, 'error' in outcome ? { code: outcome.error.code } : {});
  if ('error' in outcome) return route.answer(errorText(idText, outcome.error));
  route.answer(
    resultText(
      idText,
      revision && isObject(outcome.result) ? { ...outcome.result, resultType: 'complete' } : outcome.result,
    ),
  );
}
