// The SDK sorts and serialises a measurement's labels each time, which cost a sixth of a proxied call. Where we own the
// SDK, buckets are counted here and handed to its reader at each export.
import { ValueType, type Attributes, type HrTime } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import { emptyResource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  DataPointType,
  type CollectionResult,
  type DataPoint,
  type Histogram,
  type HistogramMetricData,
  type MetricProducer,
} from '@opentelemetry/sdk-metrics';
import { VERSION } from '../protocol/version.js';
import { BUCKETS, SCOPE, type MetricDefinition } from './catalogue.js';
import type { Durations, HistogramStore } from './instruments.js';

class Buckets implements Durations {
  count = 0;
  #sum = 0;
  #min = Infinity;
  #max = -Infinity;
  readonly #counts = new Float64Array(BUCKETS.length + 1);
  #startTime = millisToHrTime(Date.now());

  constructor(private readonly attributes: Attributes) {}

  record(seconds: number): void {
    let bucket = 0;
    while (seconds > (BUCKETS[bucket] ?? Infinity)) bucket++;
    this.#counts[bucket] = (this.#counts[bucket] ?? 0) + 1;
    this.count++;
    this.#sum += seconds;
    if (seconds < this.#min) this.#min = seconds;
    if (seconds > this.#max) this.#max = seconds;
  }

  read(endTime: HrTime): DataPoint<Histogram> {
    const buckets = { boundaries: [...BUCKETS], counts: [...this.#counts] };
    const value = { buckets, count: this.count, sum: this.#sum, min: this.#min, max: this.#max };
    return { attributes: this.attributes, startTime: this.#startTime, endTime, value };
  }

  reset(startTime: HrTime): void {
    [this.count, this.#sum, this.#min, this.#max, this.#startTime] = [0, 0, Infinity, -Infinity, startTime];
    this.#counts.fill(0);
  }
}

export class TalliedHistograms implements HistogramStore, MetricProducer {
  readonly #series = new Map<MetricDefinition, Buckets[]>();

  constructor(private readonly temporality: AggregationTemporality) {}

  open(metric: MetricDefinition, attributes: Attributes): Durations {
    const buckets = new Buckets(attributes);
    if (!this.#series.get(metric)?.push(buckets)) this.#series.set(metric, [buckets]);
    return buckets;
  }

  collect(): Promise<CollectionResult> {
    const now = millisToHrTime(Date.now());
    const metrics = [...this.#series].flatMap(([{ name, description, unit }, series]): HistogramMetricData[] => {
      const dataPoints = series.filter(({ count }) => count > 0).map((buckets) => buckets.read(now));
      if (this.temporality === AggregationTemporality.DELTA) for (const buckets of series) buckets.reset(now);
      const descriptor = { name, description, unit, valueType: ValueType.DOUBLE };
      const metric = {
        descriptor,
        aggregationTemporality: this.temporality,
        dataPointType: DataPointType.HISTOGRAM as const,
        dataPoints,
      };
      return dataPoints.length > 0 ? [metric] : [];
    });
    const scopeMetrics = metrics.length > 0 ? [{ scope: { name: SCOPE, version: VERSION }, metrics }] : [];
    // The reader puts its own resource on these.
    return Promise.resolve({ resourceMetrics: { resource: emptyResource(), scopeMetrics }, errors: [] });
  }
}
