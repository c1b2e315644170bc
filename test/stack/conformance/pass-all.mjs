// Interceptors that see every event in both phases and change nothing.
const hooks = [
  { events: ['*'], phase: 'request' },
  { events: ['*'], phase: 'response' },
];

export default [
  { name: 'pass-all', type: 'validation', hooks, handler: () => ({ valid: true }) },
  { name: 'keep-all', type: 'mutation', hooks, handler: ({ payload }) => ({ modified: false, payload }) },
];
