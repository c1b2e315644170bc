import { setTimeout as sleep } from 'node:timers/promises';

const hooks = [{ events: ['tools/call'], phase: 'request' }];

export default [
  {
    name: 'tidy-queries',
    type: 'mutation',
    hooks,
    handler({ payload }) {
      const query = payload.arguments?.query;
      if (typeof query !== 'string' || query === query.trim()) return { modified: false };
      return { modified: true, payload: { ...payload, arguments: { ...payload.arguments, query: query.trim() } } };
    },
  },
  {
    name: 'no-deletes',
    type: 'validation',
    hooks,
    handler: ({ payload }) =>
      payload.name === 'delete_ticket'
        ? { valid: false, severity: 'error', messages: [{ message: 'Tickets are closed, not deleted' }] }
        : { valid: true },
  },
  {
    // It only waits, as a call to a model would.
    name: 'second-opinion',
    type: 'validation',
    hooks,
    handler: (_invocation, { signal }) => sleep(100, { valid: true }, { signal }),
  },
];
