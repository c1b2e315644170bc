import type { Attributes, Histogram, Meter, ObservableCounter, ObservableGauge } from '@opentelemetry/api';
import { BUCKETS, KEY, METRICS, type MetricDefinition, type MetricName } from './catalogue.js';

/** A label's values, in the order of the metric's `attributes`. An undefined one is left out. */
export type LabelValues = readonly (string | undefined)[];

export interface Tally {
  value: number;
  readonly attributes: Attributes;
}

const optionsOf = ({ unit, description }: MetricDefinition) => ({ unit, description });

export function labelsOf(metric: MetricDefinition, values: LabelValues): Attributes {
  const attributes: Attributes = {};
  metric.attributes.forEach((name, index) => {
    if (values[index] !== undefined) attributes[KEY[name]] = values[index];
  });
  return attributes;
}

export function createHistogram(meter: Meter, name: MetricName<'histogram'>): Histogram {
  const advice = { explicitBucketBoundaries: [...BUCKETS] };
  return meter.createHistogram(METRICS[name].name, { ...optionsOf(METRICS[name]), advice });
}

export function createObservable(
  meter: Meter,
  name: MetricName<'counter' | 'gauge'>,
): ObservableCounter | ObservableGauge {
  const metric = METRICS[name];
  return metric.kind === 'counter'
    ? meter.createObservableCounter(metric.name, optionsOf(metric))
    : meter.createObservableGauge(metric.name, optionsOf(metric));
}

/** A counter kept as plain numbers, which the SDK reads only when it exports. Callers bound the label values. */
export class TalliedCounter {
  readonly #tallies = new Map<string, Tally>();
  readonly #metric: MetricDefinition;

  constructor(meter: Meter, name: MetricName<'counter'>) {
    this.#metric = METRICS[name];
    createObservable(meter, name).addCallback((result) => {
      for (const { value, attributes } of this.#tallies.values()) result.observe(value, attributes);
    });
  }

  /** The series is exported from now on, at zero until it is added to. */
  series(...values: LabelValues): Tally {
    const key = values.join('\0');
    let tally = this.#tallies.get(key);
    if (!tally) this.#tallies.set(key, (tally = { value: 0, attributes: labelsOf(this.#metric, values) }));
    return tally;
  }
}
