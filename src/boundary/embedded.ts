// Payloads that travel inside another message. Each meets the chain that it would have met on its own.
import type { ReplyRecord } from '../chain/records.js';
import { RpcCode } from '../protocol/errors.js';
import type { Steps } from '../protocol/eventually.js';
import { isArray, isObject, member, stringMember, type JsonObject } from '../protocol/json.js';
import { otherSide } from './side.js';
import { isHooked, NO_PARAMS, type Particulars, type Screening } from './screening.js';

const MOST_EMBEDDED = 1024;
const ANSWER_SHAPES: readonly (readonly [event: string, keys: readonly string[]])[] = [
  ['elicitation/create', ['action']],
  ['sampling/createMessage', ['role', 'model']],
  ['roots/list', ['roots']],
];

/** `container` with `key` replaced, or `container` itself when that changes nothing. */
function withMember(container: unknown, key: string, value: unknown): unknown {
  return member(container, key) === value ? container : Object.freeze({ ...(container as JsonObject), [key]: value });
}

/** Screens each value of the object or array at `key`. */
function* eachIn(
  screening: Screening,
  container: unknown,
  key: string,
  screen: (value: unknown) => Steps<unknown>,
): Steps<unknown> {
  screening.checkKeys(container, 'carrier');
  const collection = member(container, key);
  if (typeof collection !== 'object' || collection === null) return container;
  const before = Object.entries(collection as JsonObject);
  // Each becomes an audit event, so a small message could otherwise fill the log.
  if (before.length > MOST_EMBEDDED)
    screening.refuse(`limit of ${MOST_EMBEDDED} embedded payloads`, RpcCode.invalidRequest, 'limit');
  const after: [string, unknown][] = [];
  for (const [name, value] of before) after.push([name, yield* screen(value)]);
  if (after.every(([, value], index) => value === before[index]?.[1])) return container;
  return withMember(
    container,
    key,
    Object.freeze(isArray(collection) ? after.map(([, value]) => value) : Object.fromEntries(after)),
  );
}

/** The sampling, elicitation and roots requests in an `input_required` result or task. */
export function screenInputRequests(screening: Screening, result: unknown): Steps<unknown> {
  return eachIn(screening, result, 'inputRequests', function* (request) {
    screening.checkKeys(request, 'carrier');
    const method = stringMember(request, 'method');
    if (method === undefined) return screening.refuse('an input request has no method', RpcCode.internalError);
    const params = member(request, 'params') ?? NO_PARAMS;
    const screened = yield* screening.cross(method, 'request', params);
    return screened === params ? request : withMember(request, 'params', screened);
  });
}

export function screenInputResponses(screening: Screening, params: unknown): Steps<unknown> {
  return eachIn(screening, params, 'inputResponses', (answer) => screenAnswer(screening, answer));
}

/** An answer whose request is not known. Its shape says what it answers; if it has several, it meets every such chain. */
export function* screenAnswer(
  screening: Screening,
  answer: unknown,
  particulars: Particulars = { reply: { kind: 'ok' } },
): Steps<unknown> {
  const events = ANSWER_SHAPES.filter(([, keys]) => keys.some((key) => member(answer, key) !== undefined));
  if (events.length === 0 && ANSWER_SHAPES.some(([event]) => isGuarded(screening, event))) {
    screening.refuse('an answer of unknown shape', RpcCode.invalidParams);
  }
  let screened = answer;
  for (const [event] of events) screened = yield* screening.cross(event, 'response', screened, particulars);
  return screened;
}

/** Audit mode never blocks, so only an active hook is a reason to refuse what cannot be classified. */
function isGuarded({ call }: Screening, event: string): boolean {
  return call.policy.plan(event, 'response').links.some((link) => link.mode === 'active');
}

export function* screenSubscriptions(screening: Screening, params: unknown): Steps<unknown> {
  const filter = yield* eachIn(screening, member(params, 'notifications'), 'resourceSubscriptions', function* (uri) {
    const { call } = screening;
    const operation = typeof uri === 'string' ? Object.freeze({ ...call.operation, name: uri }) : call.operation;
    return member(
      yield* screening.cross('resources/subscribe', 'request', Object.freeze({ uri }), {}, { ...call, operation }),
      'uri',
    );
  });
  return withMember(params, 'notifications', filter);
}

/** `payload` is `{ error }`. A URL elicitation travels in the error's data. */
export function* screenUrlElicitations(screening: Screening, payload: unknown): Steps<unknown> {
  const error = member(payload, 'error');
  screening.checkKeys(error, 'carrier');
  if (member(error, 'code') !== RpcCode.urlElicitationRequired) return payload;
  const data = yield* eachIn(screening, member(error, 'data'), 'elicitations', (params) =>
    screening.cross('elicitation/create', 'request', params),
  );
  return withMember(payload, 'error', withMember(error, 'data', data));
}

/** What a task came to, as a result or as `{ error }`, through the response chain of the request that started it. */
export function* screenTaskOutcome(
  screening: Screening,
  taskId: string | undefined,
  payload: unknown,
  reply: ReplyRecord,
): Steps<unknown> {
  const { call, context, from } = screening;
  const origin = context.tasks.recall(otherSide(from), call.caller, taskId);
  const particulars = { reply, partial: reply.kind === 'error', tools: origin?.tools };
  if (!origin && from === 'client' && reply.kind !== 'error')
    return yield* screenAnswer(screening, payload, particulars);
  const operation = origin?.operation ?? Object.freeze({ ...call.operation, method: 'tools/call' });
  const asOrigin = { ...call, operation, began: origin?.began ?? call.began };
  const screened = yield* screening.cross(operation.method, 'response', payload, particulars, asOrigin);
  if (call.operation.method !== 'tasks/result' || !isHooked(call, 'tasks/result', 'response')) return screened;
  // The same payload is also the answer to `tasks/result`. No interceptor should see it twice.
  const seen = call.policy.plan(operation.method, 'response').links;
  const only = call.policy.plan('tasks/result', 'response').links.filter((link) => !seen.includes(link));
  return yield* screening.cross('tasks/result', 'response', screened, {
    ...particulars,
    only: only.map(({ name }) => name),
  });
}

/** A modern task's state, which holds its result or error once it has one. */
export function* screenTask(screening: Screening, task: unknown, taskId: string | undefined): Steps<unknown> {
  screening.checkKeys(task, 'carrier');
  let screened = task;
  const [result, error] = [member(task, 'result'), member(task, 'error')];
  if (result !== undefined) {
    screened = withMember(
      screened,
      'result',
      yield* screenTaskOutcome(screening, taskId, result, { kind: replyKindOf(result) }),
    );
  }
  if (error !== undefined) {
    const outcome = yield* screenTaskOutcome(screening, taskId, Object.freeze({ error }), { kind: 'error' });
    screened = withMember(screened, 'error', member(outcome, 'error'));
  }
  return screened;
}

const INTERIM_KEYS = new Set(['resultType', '_meta', 'inputRequests', 'requestState', 'task']);
// prettier-ignore
const TASK_KEYS = new Set([...INTERIM_KEYS, 'taskId', 'status', 'statusMessage', 'createdAt', 'lastUpdatedAt', 'ttlMs', 'pollIntervalMs', 'result', 'error']);

/** A result is interim only if it has nothing else: a client that ignores `resultType` would read the rest as final. */
export function replyKindOf(result: unknown): ReplyRecord['kind'] {
  if (!isObject(result)) return 'ok';
  const allowed =
    result.resultType === 'task'
      ? TASK_KEYS
      : result.resultType === 'input_required' || isObject(result.task)
        ? INTERIM_KEYS
        : undefined;
  if (allowed && Object.keys(result).every((key) => allowed.has(key))) return 'interim';
  return result.isError === true ? 'tool_error' : 'ok';
}
