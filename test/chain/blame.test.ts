import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createChain } from '../../src/index.js';
import { entriesOf, sleep, validator } from '../support/interceptors.js';

// Work is a jump of the clock, so that a loaded machine cannot change the answer.
const HOUR = 3_600_000;
let worked = 0;
const work = () => ((worked += HOUR), { valid: true });
beforeEach(() => {
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + worked);
});
afterEach(() => vi.restoreAllMocks());

const idle = [() => ({ valid: true }), async () => ({ valid: true }), () => sleep(5).then(() => ({ valid: true }))];
const busy = {
  synchronously: work,
  'before its first await': async () => work(),
  'after an await': async () => (await null, work()),
  'after a timer': async () => (await sleep(1), work()),
};

test.each(Object.keys(busy).flatMap((when) => [0, 1, 2, 3].map((position) => [when, position])))(
  'a validator that is busy %s, in position %i, is the only one blamed',
  async (when, position) => {
    const list = idle.map((handler, index) => validator(`idle-${index}`, handler));
    list.splice(position, 0, { interceptor: validator('busy', busy[when]), overrides: { timeoutMs: 2 * HOUR } });
    const chain = createChain({ entries: entriesOf(list), timeoutMs: 3 * HOUR });
    const { results, status } = await chain.execute({ event: 'tools/call', phase: 'request', payload: {} });
    expect(results.filter(({ durationMs }) => durationMs > HOUR / 2).map(({ interceptor }) => interceptor)).toEqual([
      'busy',
    ]);
    expect(status).toBe('success');
  },
);

test('a synchronous overrun is a timeout, but its denial stands', async () => {
  const run = (handler) =>
    createChain({ entries: entriesOf([validator('v', handler, { failOpen: true })]) }).execute({
      event: 'tools/call',
      phase: 'request',
      payload: {},
    });
  expect((await run(work)).results[0]).toMatchObject({ cause: 'timeout', effect: 'failed_open' });
  expect((await run(() => (work(), { valid: false }))).status).toBe('validation_failed');
});

test("an audit-mode interceptor that stalls the process does not time out another call's step", async () => {
  const chainOf = (interceptor) => createChain({ entries: [{ interceptor }] });
  const params = { event: 'tools/call', phase: 'request', payload: {} };
  const innocent = chainOf(validator('active', () => sleep(20).then(() => ({ valid: true })))).execute(params);
  await chainOf(validator('trial', work, { mode: 'audit' })).execute(params);
  expect((await innocent).status).toBe('success');
});
