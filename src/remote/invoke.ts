import { InterceptorFailure, RpcCode } from '../protocol/errors.js';
import type { HandlerOptions, Invocation, MutationResult, ValidationResult } from '../protocol/interceptor.js';
import type { PayloadShape } from '../protocol/settings.js';
import { CallRefused } from './breaker.js';
import { failureOf, type Answer, type Channel } from './channel.js';
import type { Offered } from './descriptors.js';
import { metaFor } from './handshake.js';
import type { Link } from './link.js';
import { unwrapPayload, wrapPayload } from './payload.js';
import { readMutation, readValidation } from './results.js';

export interface Target extends Offered {
  link: Link;
  shapeFor(channel: Channel, invocation: Invocation): PayloadShape;
}

/** One `interceptor/invoke`. A call that the server may have run is never sent again. */
export async function invoke(
  target: Target,
  invocation: Invocation,
  options: HandlerOptions,
): Promise<ValidationResult | MutationResult> {
  const { signal } = options;
  try {
    let sent = await send(target, invocation, options);
    if ('rejection' in sent.answer && sent.answer.rejection.sessionExpired) {
      target.link.hurry();
      sent = await send(target, invocation, options);
    }
    const { answer, shape } = sent;
    if ('rejection' in answer) {
      const failure = failureOf('interceptor/invoke', answer.rejection);
      const { status, code } = answer.rejection;
      const aboutThisCall = status === 413 || code === RpcCode.invalidParams || code === RpcCode.invalidRequest;
      throw aboutThisCall ? new CallRefused(failure.cause, failure.message) : failure;
    }
    if (target.sink) return { valid: true };
    if (target.descriptor.type === 'validation') return readValidation(answer.result);
    return readMutation(answer.result, (payload) => unwrapPayload(payload, shape, invocation));
  } catch (error) {
    if (!signal.aborted) throw error;
    const timedOut = signal.reason instanceof DOMException && signal.reason.name === 'TimeoutError';
    throw timedOut ? new InterceptorFailure('timeout', 'no answer in time') : new CallRefused('error', 'cancelled');
  }
}

async function send(
  target: Target,
  invocation: Invocation,
  options: HandlerOptions,
): Promise<{ answer: Answer; shape: PayloadShape }> {
  const { signal, trace } = options;
  const { event, phase, config, timeoutMs, context } = invocation;
  const channel = await target.link.ready(signal);
  const shape = target.shapeFor(channel, invocation);
  const params = {
    // The chain may know it by another name.
    name: target.descriptor.name,
    event,
    phase,
    payload: wrapPayload(shape, invocation, options.request),
    config: Object.keys(config).length > 0 ? config : undefined,
    timeoutMs: timeoutMs === undefined ? undefined : Math.max(1, Math.ceil(timeoutMs)),
    context,
    _meta: { ...metaFor(channel), ...trace },
  };
  return { answer: await channel.request('interceptor/invoke', params, { signal, trace }), shape };
}
