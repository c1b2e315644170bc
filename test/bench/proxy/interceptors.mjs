// The interceptors that benchmark configs pick by name. All hook both phases of `tools/call`.
import { setTimeout as sleep } from 'node:timers/promises';

const hooks = [
  { events: ['tools/call'], phase: 'request' },
  { events: ['tools/call'], phase: 'response' },
];
const validator = (name, handler) => ({ name, type: 'validation', hooks, handler });
const mutator = (name, handler) => ({ name, type: 'mutation', hooks, handler });

function rewrite({ phase, payload }) {
  const change =
    phase === 'request'
      ? { arguments: { ...payload.arguments, text: payload.arguments.text.replace('The', 'One') } }
      : { content: [{ type: 'text', text: payload.content[0].text.replace('One', 'Our') }] };
  return { modified: true, payload: { ...payload, ...change } };
}

export default [
  validator('allow', ({ payload }) => ({ valid: payload.name !== 'delete' })),
  mutator('keep', () => ({ modified: false })),
  mutator('rewrite', rewrite),
  validator('wait', () => sleep(100, { valid: true })),
];
