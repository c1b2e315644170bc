import type { Attributes, Meter, ObservableCounter, ObservableGauge } from '@opentelemetry/api';
import { BUCKETS, KEY, METRICS, type MetricDefinition, type MetricName } from './catalogue.js';

/** A label's values, in the order of the metric's `attributes`. An undefined one is left out. */
export type LabelValues = readonly (string | undefined)[];

export interface Tally {
  value: number;
  readonly attributes: Attributes;
}

const optionsOf = ({ unit, description }: MetricDefinition) => ({ unit, description });

function labelsOf(metric: MetricDefinition, values: LabelValues): Attributes {
  const attributes: Attributes = {};
  metric.attributes.forEach((name, index) => {
    if (values[index] !== undefined) attributes[KEY[name]] = values[index];
  });
  return attributes;
}

/** One series of a histogram. */
export interface Durations {
  record(seconds: number): void;
}

export interface HistogramStore {
  open(metric: MetricDefinition, attributes: Attributes): Durations;
}

/** The SDK's own limit, and its label for what lies beyond. */
const MAX_SERIES = 2000;
const OVERFLOW = { 'otel.metric.overflow': true };

let ownStore: HistogramStore | undefined;

/** Histograms that are made from now on go to `store` instead of through the API. */
export function keepHistogramsIn(store: HistogramStore): void {
  ownStore = store;
}

export class DurationHistogram {
  readonly #series = new Map<string, Durations>();
  readonly #metric: MetricDefinition;
  readonly #store: HistogramStore;
  #overflow: Durations | undefined;

  constructor(meter: Meter, name: MetricName<'histogram'>) {
    this.#metric = METRICS[name];
    this.#store = ownStore ?? throughApi(meter, this.#metric);
  }

  series(...values: LabelValues): Durations {
    const key = values.join('\0');
    let series = this.#series.get(key);
    if (series) return series;
    if (this.#series.size >= MAX_SERIES - 1) return (this.#overflow ??= this.#store.open(this.#metric, OVERFLOW));
    this.#series.set(key, (series = this.#store.open(this.#metric, labelsOf(this.#metric, values))));
    return series;
  }
}

function throughApi(meter: Meter, metric: MetricDefinition): HistogramStore {
  const histogram = meter.createHistogram(metric.name, {
    ...optionsOf(metric),
    advice: { explicitBucketBoundaries: [...BUCKETS] },
  });
  return { open: (_metric, attributes) => ({ record: (seconds) => histogram.record(seconds, attributes) }) };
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
