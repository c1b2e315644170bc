// The module that the end-to-end tests host.
import { setTimeout as sleep } from 'node:timers/promises';

const hooks = [{ events: ['tools/call'], phase: 'request' }];

export default [
  {
    name: 'no-deletes',
    type: 'validation',
    hooks,
    async handler({ payload }) {
      console.log('a stray print');
      await sleep(payload.arguments?.waitMs ?? 0);
      return { valid: payload.name !== 'delete' };
    },
  },
  { name: 'whoami', type: 'validation', hooks, handler: ({ context }) => ({ valid: true, info: context }) },
];
