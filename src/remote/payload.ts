import { InterceptorFailure } from '../protocol/errors.js';
import type { Invocation } from '../protocol/interceptor.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import type { PayloadShape } from '../protocol/settings.js';

const JSON_RPC_KEYS = new Set(['jsonrpc', 'id', 'method', 'params', 'result', 'error']);

/** The payload as it goes on the wire. `request` is the params that a response answers, when they are known. */
export function wrapPayload(shape: PayloadShape, invocation: Invocation, request: unknown): unknown {
  const { event: method, phase, payload } = invocation;
  if (shape === 'bare') return payload;
  if (phase === 'request') return { method, params: payload };
  const reply = isErrorReply(payload) ? payload : { result: payload };
  return shape === 'envelope' ? { method, ...reply } : { method, params: request ?? subjectOf(invocation), ...reply };
}

/** A mutator's payload made bare, whether or not it answered in the shape that it was sent. */
export function unwrapPayload(answered: unknown, shape: PayloadShape, { event, phase, payload }: Invocation): unknown {
  if (!hasOnlyJsonRpcKeys(answered)) return answered;
  const key = phase === 'request' ? 'params' : 'result';
  const wrapped =
    shape === 'bare'
      ? answered.method === event && !(hasOnlyJsonRpcKeys(payload) && payload.method === event)
      : 'method' in answered || key in answered;
  if (!wrapped) return answered;
  if ((answered.method ?? event) !== event)
    throw new InterceptorFailure('bad_result', 'the mutator changed the method');
  return phase === 'response' && answered.result == null && answered.error != null
    ? { error: answered.error }
    : answered[key];
}

function hasOnlyJsonRpcKeys(value: unknown): value is JsonObject {
  return isObject(value) && Object.keys(value).every((key) => JSON_RPC_KEYS.has(key));
}

function isErrorReply(payload: unknown): payload is JsonObject {
  return isObject(payload) && isObject(payload.error) && Object.keys(payload).length === 1;
}

function subjectOf({ event, context: { operation } }: Invocation): JsonObject {
  if (operation.name === undefined || operation.method !== event) return {};
  return event.startsWith('resources/') ? { uri: operation.name } : { name: operation.name };
}
