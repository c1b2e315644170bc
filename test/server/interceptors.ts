// Interceptors that the hosting tests share.
import { defineMutator, defineValidator } from '../../src/protocol/interceptor.js';

export const hooks = [
  { events: ['tools/call'], phase: 'request' },
  { events: ['tools/call'], phase: 'response' },
] as const;

export const validator = (name, handler, rest = {}) => defineValidator({ name, hooks, handler, ...rest });

export const noDeletes = validator('no-deletes', ({ payload }) => ({ valid: payload.name !== 'delete' }));

export const stamp = defineMutator({
  name: 'stamp',
  hooks,
  handler: ({ payload }) => ({ modified: true, payload: { ...payload, stamped: true } }),
});

/** Passes, and hands back what it was given. */
export const mirror = validator('mirror', (invocation, { trace }) => ({ valid: true, info: { ...invocation, trace } }));

/** Never answers, and keeps each run's signal. */
export function hanging() {
  const signals: AbortSignal[] = [];
  return { signals, interceptor: validator('hang', (_, { signal }) => new Promise(() => signals.push(signal))) };
}

export const call = (name, rest = {}) => ({
  name,
  event: 'tools/call',
  phase: 'request',
  payload: { name: 'delete' },
  ...rest,
});
