import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rateLimiter } from '../../src/policies/index.js';
import { run } from './run.js';

/** Each call has a new config object, as calls through a server do. */
function limiter(config) {
  const interceptor = rateLimiter();
  return (ms, { id = 'a', tool = 't', sessionId = 's' } = {}) =>
    run(
      interceptor,
      { name: tool },
      { config: { ...config }, timestamp: new Date(ms).toISOString(), principal: { type: 'user', id }, sessionId },
    );
}

test('refuses beyond the limit, says when to retry, and does not count refusals', () => {
  const call = limiter({ requests_per_minute: 2 });
  expect([0, 10_000, 20_000, 59_999, 60_000, 60_001].map((ms) => call(ms).valid)).toEqual([
    true,
    true,
    false,
    false,
    true,
    false,
  ]);
  expect(call(61_000).info.retryAfterSeconds).toBe(9);
});

test.each([
  ['principal', [true, false, false]],
  ['session', [false, true, false]],
  ['tool', [false, false, true]],
  ['global', [false, false, false]],
  [
    ['principal', 'tool'],
    [true, false, true],
  ],
])('counts per %j', (per, expected) => {
  const call = limiter({ requests_per_minute: 1, per });
  call(0);
  expect([{ id: 'b' }, { sessionId: 'other' }, { tool: 'u' }].map((who) => call(1, who).valid)).toEqual(expected);
});

test('a flood of new callers shares one window and resets nobody', () => {
  const call = limiter({ requests_per_minute: 1, maxKeys: 2 });
  call(0);
  expect(Array.from({ length: 100 }, (_, n) => call(1, { id: `flood${n}` })).filter(({ valid }) => valid)).toHaveLength(
    2,
  );
  expect(call(2)).toMatchObject({ valid: false, info: { overflowed: 99 } });
  expect(['x', 'y', 'z'].map((id) => call(61_000, { id }).valid)).toEqual([true, true, true]);
});

test('a clock that jumps back locks a caller out for a minute at most', () => {
  const call = limiter({ requests_per_minute: 1 });
  expect([9_000_000, 0, 60_000].map((ms) => call(ms).valid)).toEqual([true, false, true]);
});

test('no minute admits more than the limit, and no refusal comes below it', () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 8 }),
      fc.array(fc.oneof(fc.nat(900), fc.nat(30_000)), { minLength: 30, maxLength: 80 }),
      (limit, gaps) => {
        const call = limiter({ requests_per_minute: limit });
        const admitted = [];
        let now = 0;
        for (const gap of gaps) {
          now += gap;
          if (call(now).valid) admitted.push(now);
          else expect(admitted.filter((time) => now - time < 61_000).length).toBeGreaterThanOrEqual(limit);
          expect(admitted.filter((time) => now - time < 60_000).length).toBeLessThanOrEqual(limit);
        }
      },
    ),
    { seed: 1, numRuns: 50 },
  );
});
