// Records as the chain makes them, for tests and benchmarks that drive the log directly.
import { randomUUID } from 'node:crypto';

export const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736';

export function subject(interceptor = 'guard', more = {}) {
  const policy = { mode: 'active', failOpen: false, remote: false, timeoutMs: 5000 };
  return { interceptor, version: '1.0.0', configHash: '0123456789abcdef', type: 'validation', ...policy, ...more };
}

const GUARD = subject();

export function step(more = {}) {
  const timing = { spanId: '00f067aa0ba902b7', startMs: 0.021, durationMs: 0.105 };
  return { subject: GUARD, outcome: 'passed', effect: 'none', ...timing, findings: [], ...more };
}

export function crossing({ method = 'tools/call', name = 'get_weather', ...more } = {}) {
  return {
    operation: { id: randomUUID(), method, name, startedAt: new Date().toISOString() },
    event: method,
    phase: 'request',
    direction: 'sending',
    policyHash: 'fedcba9876543210',
    traceparent: `00-${TRACE_ID}-b7ad6b7169203331-01`,
    baggage: {},
    ...more,
  };
}

export function decision(more = {}) {
  const payload = { name: 'get_weather', arguments: { city: 'Oslo' } };
  const timing = { startMs: 0.01, durationMs: 0.25 };
  return { crossing: crossing(), status: 'success', ...timing, steps: [step()], deferred: [], payload, ...more };
}

export function policy(entry = {}) {
  const { remote: _, ...guard } = GUARD;
  const hooks = [{ events: ['tools/call'], phase: 'request' }];
  return { policyHash: 'fedcba9876543210', reason: 'start', interceptors: [{ ...guard, hooks, ...entry }] };
}
