import type { OperationEnd } from '../chain/observer.js';
import type { ReplyRecord } from '../chain/records.js';
import { RpcCode } from '../protocol/errors.js';
import { wait, type Steps } from '../protocol/eventually.js';
import { INTERCEPTORS_CAPABILITY } from '../protocol/hooks.js';
import { PHASES } from '../protocol/interceptor.js';
import { isObject, member, stringMember } from '../protocol/json.js';
import type { ResponseMessage } from '../wire/message.js';
import { spliceValue } from '../wire/splice.js';
import { blockedAnswer, blockOf } from './blocks.js';
import { replyKindOf, screenInputRequests, screenTask, screenTaskOutcome, screenUrlElicitations } from './embedded.js';
import type { Exchange } from './exchange.js';
import { Screening, Stopped } from './screening.js';
import { rewritten, type Arrival, type Session } from './session.js';

export function* relayResponse(
  session: Session,
  { from, message, route, settle }: Arrival<ResponseMessage>,
  exchange: Exchange,
): Steps<void> {
  const { context, exchanges } = session;
  const { result, error } = message.body;
  exchange.state = 'answering';
  const reply: ReplyRecord = {
    kind: error == null ? replyKindOf(result) : 'error',
    upstreamMs: performance.now() - exchange.forwardedAt,
    httpStatus: route.httpStatus,
    tools: exchange.method === 'tools/list' && error == null ? context.tools.learn(result) : undefined,
  };
  let end = endOf(reply, error);
  exchange.upstream?.end(end);
  if (exchange.method === 'initialize') exchanges.revision = stringMember(result, 'protocolVersion');

  const ahead = session.order[from].aheadOfCall(exchange.progressToken, exchange.forwardedAt);
  const screening = new Screening(context, exchange.call, from, message.text.length);
  let text: string;
  try {
    text = yield* (error == null ? screenResult : screenError)(screening, message, exchange, reply);
    settle?.({ forwarded: text });
  } catch (thrown) {
    if (exchange.isOver) return;
    const block = blockOf(thrown, exchange.call.scope.traceId, context);
    settle?.(block.verdict);
    ({ text, end } = blockedAnswer(block, exchange, context));
  }
  if (ahead) yield* wait(ahead);
  if (exchange.isOver) return;
  route.forward({ text, message, exchange });
  exchanges.finish(exchange, end);
}

function endOf({ kind }: ReplyRecord, error: unknown): OperationEnd {
  if (kind !== 'error') return kind === 'tool_error' ? { errorType: 'tool_error' } : {};
  const code = member(error, 'code');
  return { code: Number.isSafeInteger(code) ? (code as number) : RpcCode.internalError };
}

function* screenResult(
  screening: Screening,
  message: ResponseMessage,
  exchange: Exchange,
  reply: ReplyRecord,
): Steps<string> {
  const { context, call } = screening;
  const { method, tools, params: request } = exchange;
  const received = message.body.result;
  const askedTask = stringMember(request, 'taskId');
  const newTask =
    member(received, 'resultType') === 'task'
      ? stringMember(received, 'taskId')
      : stringMember(member(received, 'task'), 'taskId');
  if (newTask !== undefined && !method.startsWith('tasks/')) {
    context.tasks.remember(exchange.from, call.caller, newTask, {
      operation: call.operation,
      began: call.began,
      tools,
    });
  }

  let result = received;
  if (member(result, 'inputRequests') !== undefined) result = yield* screenInputRequests(screening, result);
  if (method === 'tasks/result') result = yield* screenTaskOutcome(screening, askedTask, result, reply);
  else {
    if (member(received, 'resultType') === 'task' || newTask !== undefined || method.startsWith('tasks/'))
      result = yield* screenTask(screening, result, askedTask ?? newTask);
    const particulars = { received: message.text, tools, reply, partial: reply.kind === 'interim', request };
    result = yield* screening.cross(method, 'response', result, particulars);
  }
  if (result !== received) noteOutputChange(screening, tools?.at(-1), received, result);
  return withAmendments(
    result === received ? message.text : rewritten(message, 'result', result),
    result,
    exchange,
    screening,
  );
}

function* screenError(
  screening: Screening,
  message: ResponseMessage,
  exchange: Exchange,
  reply: ReplyRecord,
): Steps<string> {
  const { method, tools, params: request } = exchange;
  const received = Object.freeze({ error: message.body.error });
  let payload = yield* screenUrlElicitations(screening, received);
  payload = yield* method === 'tasks/result'
    ? screenTaskOutcome(screening, stringMember(request, 'taskId'), payload, reply)
    : screening.cross(method, 'response', payload, { received: message.text, tools, reply, partial: true, request });
  if (payload === received) return message.text;
  const error = member(payload, 'error');
  if (!isObject(error))
    throw new Stopped({ error: { code: RpcCode.internalError, message: 'Interceptor mutation failed' } });
  return rewritten(message, 'error', error);
}

/** What the proxy's own presence makes true of a result. */
function withAmendments(text: string, result: unknown, { method }: Exchange, { context, call }: Screening): string {
  let amended = text;
  const { local } = context.options;
  if (local && (method === 'initialize' || method === 'server/discover')) {
    amended = spliceValue(
      amended,
      ['result', 'capabilities', 'extensions', INTERCEPTORS_CAPABILITY],
      JSON.stringify(local.capability()),
    );
  }
  // A shared cache would hand one caller's result to another, past a chain that might have treated them differently.
  const isGuarded = (): boolean =>
    PHASES.some((phase) => call.policy.plan(method, phase).links.some((link) => link.mode === 'active'));
  if (member(result, 'cacheScope') === 'public' && isGuarded())
    amended = spliceValue(amended, ['result', 'cacheScope'], '"private"');
  return amended;
}

function noteOutputChange({ context }: Screening, tool: string | undefined, received: unknown, result: unknown): void {
  const [before, after] = [member(received, 'structuredContent'), member(result, 'structuredContent')];
  const schema = context.tools.get(tool)?.outputSchema;
  if (tool !== undefined && schema !== undefined && before !== after)
    context.options.onOutputChanged?.({ tool, schema, before, after });
}
