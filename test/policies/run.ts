import { frozenJson } from '../../src/protocol/json.js';

/** Calls a built-in's handler as the chain does, with a frozen payload and config. */
export function run(interceptor, payload, { config = {}, event = 'tools/call', phase = 'request', ...context } = {}) {
  return interceptor.handler(
    {
      name: interceptor.name,
      event,
      phase,
      payload: frozenJson(payload),
      config: frozenJson(config),
      context: { timestamp: '2026-01-01T00:00:00.000Z', operation: { method: event }, ...context },
    },
    {},
  );
}

export const textResult = (text) => ({ content: [{ type: 'text', text }] });

// Put together here so that no file holds a whole key.
export const AWS_KEY = ['AKIA', 'IOSFODNN7', 'EXAMPLE'].join('');
export const EMAIL = 'desk@example.test';
