import { AggregationTemporality, MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUCKETS, METRICS } from '../../src/telemetry/catalogue.js';
import { TalliedHistograms } from '../../src/telemetry/tallied-histograms.js';

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

const valuesOf = async (producer) =>
  (await producer.collect()).resourceMetrics.scopeMetrics.flatMap(({ metrics }) =>
    metrics.flatMap(({ dataPoints }) => dataPoints.map(({ value }) => value)),
  );

test.each(['CUMULATIVE', 'DELTA'])("%s buckets are what the SDK's own histogram would have exported", async (name) => {
  const seconds = fc.oneof(fc.constantFrom(0, ...BUCKETS), fc.double({ min: 0, max: 500, noNaN: true }));
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(seconds.map((value) => Math.round(value * 2 ** 20) / 2 ** 20 || 0)), { maxLength: 4 }),
      async (intervals) => {
        const reader = new Reader({ aggregationTemporalitySelector: () => AggregationTemporality[name] });
        const advice = { explicitBucketBoundaries: [...BUCKETS] };
        const theirs = new MeterProvider({ readers: [reader] }).getMeter('test').createHistogram('h', { advice });
        const tallied = new TalliedHistograms(AggregationTemporality[name]);
        const ours = tallied.open(METRICS.stepDuration, {});
        for (const values of intervals) {
          for (const value of values) for (const histogram of [theirs, ours]) histogram.record(value);
          expect(await valuesOf(tallied)).toEqual(await valuesOf(reader));
        }
      },
    ),
    { seed: 6, numRuns: 100 },
  );
});

test('a value on a boundary belongs to the bucket below it', async () => {
  const tallied = new TalliedHistograms(AggregationTemporality.CUMULATIVE);
  tallied.open(METRICS.stepDuration, {}).record(BUCKETS[1]);
  expect((await valuesOf(tallied))[0].buckets.counts.indexOf(1)).toBe(1);
});
