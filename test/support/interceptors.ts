// Small interceptors for tests, hooked on both phases of tools/call unless told otherwise.
export const both = (...events) => [
  { events, phase: 'request' },
  { events, phase: 'response' },
];
export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
export const never = () => new Promise(() => {});
export const crash = () => {
  throw new Error('crash text');
};
export const deny = (severity = 'error') => ({ valid: false, severity, messages: [{ message: 'no', severity }] });

export const validator = (name, handler = () => ({ valid: true }), extra = {}) => ({
  name,
  type: 'validation',
  hooks: both('tools/call'),
  handler,
  ...extra,
});
export const mutator = (name, handler, extra = {}) => ({
  name,
  type: 'mutation',
  hooks: both('tools/call'),
  handler,
  ...extra,
});

/** Adds its name to the payload's `trail`. */
export const stamp = (name, extra = {}) =>
  mutator(
    name,
    ({ payload }) => ({ modified: true, payload: { ...payload, trail: [...(payload.trail ?? []), name] } }),
    extra,
  );

/** An audit sink that keeps the records. */
export function memorySink() {
  const kept = { decisions: [], shadows: [], refusals: [], policies: [] };
  return {
    ...kept,
    decision: (record) => void kept.decisions.push(record),
    shadow: (record) => void kept.shadows.push(record),
    refusal: (record) => void kept.refusals.push(record),
    policy: (record) => void kept.policies.push(record),
    stats: () => ({ events: 0, shipped: 0, lost: 0, backlogBytes: 0, backlogAgeSeconds: 0 }),
    close: async () => {},
  };
}

export const entriesOf = (list) => list.map((each) => (each.interceptor || each.source ? each : { interceptor: each }));
