import { InterceptorFailure } from '../protocol/errors.js';
import type { Invocation } from '../protocol/interceptor.js';
import { isObject, type JsonObject } from '../protocol/json.js';
import type { PayloadShape } from '../protocol/settings.js';
import { hasOnlyJsonRpcKeys, isWrapped } from '../protocol/wrapped-payload.js';

/** The payload as it goes on the wire. `request` is the params that a response answers, when they are known. */
export function wrapPayload(shape: PayloadShape, invocation: Invocation, request: unknown): unknown {
  const { event: method, phase, payload } = invocation;
  if (shape === 'bare') return payload;
  if (phase === 'request') return { method, params: payload };
  const reply = isErrorReply(payload) ? payload : { result: payload };
  return shape === 'envelope'
    ? { method, ...reply }
    : { method, params: request ?? namingParams(invocation), ...reply };
}

/** A mutator's payload made bare, whether or not it answered in the shape that it was sent. */
export function unwrapPayload(answered: unknown, shape: PayloadShape, { event, phase, payload }: Invocation): unknown {
  if (!hasOnlyJsonRpcKeys(answered)) return answered;
  const key = phase === 'request' ? 'params' : 'result';
  const wrapped =
    shape === 'bare'
      ? answered.method === event && !isWrapped(payload, event)
      : 'method' in answered || key in answered;
  if (!wrapped) return answered;
  if ((answered.method ?? event) !== event)
    throw new InterceptorFailure('bad_result', 'the mutator changed the method');
  return phase === 'response' && answered.result == null && answered.error != null
    ? { error: answered.error }
    : answered[key];
}

function isErrorReply(payload: unknown): payload is JsonObject {
  return isObject(payload) && isObject(payload.error) && Object.keys(payload).length === 1;
}

function namingParams({ event, context: { operation } }: Invocation): JsonObject {
  if (operation.name === undefined || operation.method !== event) return {};
  return event.startsWith('resources/') ? { uri: operation.name } : { name: operation.name };
}
