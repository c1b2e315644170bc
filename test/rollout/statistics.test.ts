import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatPercent, printable, printableJson } from '../../src/rollout/format.js';
import { Durations, wilson } from '../../src/rollout/statistics.js';
import { Timeline } from '../../src/rollout/timeline.js';

describe('the Wilson interval', () => {
  // From SciPy 1.17.1: binomtest(hits, trials).proportion_ci(method='wilson').
  it.each([
    [0, 1, 0, 0.7934506856227626],
    [0, 10, 0, 0.27753279986288926],
    [3, 10, 0.10779126740630102, 0.6032218525388546],
    [10, 10, 0.7224672001371109, 1],
    [0, 380, 0, 0.010007930963206884],
    [0, 381, 0, 0.009981925628454557],
    [1, 1000, 0.00017654637062607809, 0.0056425585979579355],
    [81, 263, 0.2552885198782742, 0.36620957698280004],
    [5000, 1_000_000, 0.004863645231132737, 0.005140157798490569],
  ])('matches SciPy for %i of %i', (hits, trials, low, high) => {
    expect(wilson(hits, trials)).toEqual({ low: expect.closeTo(low, 12), high: expect.closeTo(high, 12) });
  });
});

it('keeps percentiles within half a percent of the exact ones', () => {
  const durations = fc.array(fc.double({ min: 0.1, max: 1e6, noNaN: true }), { minLength: 1, size: 'large' });
  const property = fc.property(durations, (values) => {
    const kept = new Durations();
    for (const value of values) kept.add(value);
    const sorted = values.toSorted((a, b) => a - b);
    for (const percent of [50, 95, 99]) {
      const exact = sorted.find((_, index) => (index + 1) * 100 >= sorted.length * percent);
      expect(Math.abs(kept.percentiles()[`p${percent}`] / exact - 1)).toBeLessThanOrEqual(0.00501);
    }
  });
  fc.assert(property, { seed: 1 });
});

it('puts each call in the bucket of its time, in whatever order times come', () => {
  const property = fc.property(fc.array(fc.integer({ min: 0, max: 4e10 }), { size: 'medium' }), (times) => {
    const timeline = new Timeline();
    for (const time of times) timeline.add(time, time % 2 === 0, false);
    const { bucketMs, points } = timeline.summary();
    expect(points.length).toBeLessThanOrEqual(61);
    expect(points.reduce((sum, { evaluated }) => sum + evaluated, 0)).toBe(times.length);
    for (const { start, wouldBlock } of points) {
      const inside = times.filter((time) => time >= Date.parse(start) && time < Date.parse(start) + bucketMs);
      expect(wouldBlock).toBe(inside.filter((time) => time % 2 === 0).length);
    }
  });
  fc.assert(property, { seed: 1 });
});

it('never rounds a rate onto the limit that it is compared with', () => {
  expect(formatPercent(wilson(0, 380).high, 0.01)).toBe('1.001%');
  expect(formatPercent(wilson(0, 381).high, 0.01)).toBe('0.998%');
  expect(formatPercent(0.99999)).toBe('99.999%');
});

it('writes control and reordering characters as escapes, and leaves other text alone', () => {
  const text = 'é😀\u001b[2J\u009b\r\n\u202e\u{e0041}';
  expect(printable(text)).toBe('é😀\\u001b[2J\\u009b\\u000d\\u000a\\u202e\\udb40\\udc41');
  expect(printableJson({ text })).not.toMatch(/[\u009b\u202e]/);
  expect(JSON.parse(printableJson({ text }))).toEqual({ text });
  expect(printable('😀'.repeat(50), 3)).toBe('😀😀…');
});
