// PromQL made from the catalogue, so that a query cannot name a metric or label that does not exist.
import { KEY, METRICS } from '../../dist/telemetry/catalogue.js';

const UNIT_SUFFIXES = { s: '_seconds', By: '_bytes' };

/** A metric's name once the Collector has handed it to Prometheus. */
export function prometheusName({ name, unit, kind }) {
  return name.replaceAll('.', '_') + (UNIT_SUFFIXES[unit] ?? '') + (kind === 'counter' ? '_total' : '');
}

export function label(name) {
  return name === 'job' || name === 'le' ? name : KEY[name].replaceAll('.', '_');
}

/** A selector under the dashboard's filters. Each of `matchers` is a regular expression for one label. */
export function select(name, matchers = {}, suffix = '') {
  const metric = METRICS[name];
  const filters = { ...(metric.attributes.includes('interceptor') && { interceptor: '$interceptor' }), ...matchers };
  const tests = Object.entries(filters).map(([attribute, pattern]) => {
    if (!metric.attributes.includes(attribute)) throw new Error(`${metric.name} has no attribute ${attribute}`);
    return `${label(attribute)}=~"${pattern}"`;
  });
  return `${prometheusName(metric)}${suffix}{${['job=~"$service"', ...tests].join(', ')}}`;
}

const aggregate = (operator) => (by, expression) => `${operator} by (${by.map(label).join(', ')}) (${expression})`;
export const sum = aggregate('sum');
export const max = aggregate('max');

export const rate = (by, selector) => sum(by, `rate(${selector}[$__rate_interval])`);

/**
 * How far counters rose in the dashboard's time range. Unlike `increase()`, it gives whole numbers and counts the
 * value that a series is born with. Each process has its own series, so none ever resets.
 */
export function count(by, selector) {
  const latest = `max_over_time(${selector}[$__range])`;
  return sum(by, `clamp_min(${latest} - last_over_time(${selector}[1h] offset $__range), 0) or ${latest}`);
}

export function quantile(q, name, by, matchers, measure = rate) {
  return `histogram_quantile(${q}, ${measure([...by, 'le'], select(name, matchers, '_bucket'))})`;
}

/** `measure` of the runs that match, and zero for an interceptor that ran with no match. */
export function runs(measure, by, matchers, among = {}) {
  const matching = measure(by, select('invocations', { ...among, ...matchers }));
  return `(${matching} or 0 * ${measure(by, select('invocations', among))})`;
}

/** The share of completed runs that match. */
export function share(by, matchers, among = {}) {
  const completed = { ...among, outcome: 'passed|violated|unchanged|mutated|failed' };
  return `${runs(rate, by, matchers, among)} / ${rate(by, select('invocations', completed))}`;
}
