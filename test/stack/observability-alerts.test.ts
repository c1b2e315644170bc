import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { run } from './services/collector-tools.mjs';
import { installPrometheus } from './services/prometheus.mjs';

const RULES = resolve('collectors/alerts.yaml');
const alerts = parse(readFileSync(RULES, 'utf8')).groups[0].rules.filter((rule) => rule.alert);
const folder = mkdtempSync(join(tmpdir(), 'sightline-alerts-'));
beforeAll(installPrometheus);
afterAll(() => rmSync(folder, { recursive: true }));

const of = (metric, labels = '') =>
  `sightline_interceptor_${metric}{job="shop", instance="a", sightline_interceptor_name="scan", ${labels}}`;
const runs = (mode, outcome, effect) =>
  of('invocations_total', `sightline_mode="${mode}", sightline_outcome="${outcome}", sightline_effect="${effect}"`);
const FAIL_OPENS = of('fail_opens_total', 'sightline_cause="timeout"');
const CLOSED = runs('active', 'failed', 'blocked');
const CIRCUIT = of('circuit_open');
const AGE = 'sightline_audit_backlog_age_seconds{job="shop", instance="a"}';
const LOST = 'sightline_audit_lost_total{job="shop", instance="a"}';

/** 1,000 runs a minute, of which `slow` take between 0.5 and 1 s. */
function durations(mode, slow) {
  const bucket = (le) => of('duration_seconds_bucket', `sightline_mode="${mode}", le="${le}"`);
  const fast = `0+${1000 - slow}x30`;
  return { [bucket(0.01)]: fast, [bucket(0.5)]: fast, [bucket(1)]: '0+1000x30', [bucket('+Inf')]: '0+1000x30' };
}

/** `total` runs a minute, with `before` violations a minute for 80 minutes and `after` from then on. */
function violations(mode, total, before, after) {
  return {
    [runs(mode, 'passed', 'none')]: `0+${total}x100`,
    [of('violations_total', `sightline_mode="${mode}"`)]: `0+${before}x79 ${before * 80}+${after}x20`,
  };
}

// The alert, the situation, samples a minute apart, and whether it fires at each of some minutes.
const CASES = [
  ['FailOpen', 'a rise from zero', { [FAIL_OPENS]: '0x9 1x20' }, { 9: false, 10: true, 16: false }],
  ['FailOpen', "a counter's very first fail-open", { [FAIL_OPENS]: '_x10 1x20' }, { 9: false, 10: true, 16: false }],
  ['FailOpen', 'a process that is scraped only once', { [FAIL_OPENS]: '_x10 1 stale' }, { 12: true, 16: false }],
  ['FailOpen', 'a rise after a restart', { [FAIL_OPENS]: '7x19 1x9' }, { 19: false, 21: true }],
  ['FailOpen', 'an old count after a gap in scraping', { [FAIL_OPENS]: '3x9 _x15 3x9' }, { 26: false }],
  ['FailOpen', 'a new series at zero', { [FAIL_OPENS]: '_x10 0x9' }, { 11: false }],
  ['FailingClosed', 'the first failure', { [CLOSED]: '_x10 1x20' }, { 9: false, 10: true, 16: false }],
  ['FailingClosed', 'a later failure', { [CLOSED]: '1x19 2x9' }, { 19: false, 20: true }],
  ['FailingClosed', 'blocks by a verdict', { [runs('active', 'violated', 'blocked')]: '0+5x20' }, { 10: false }],
  ['FailingClosed', 'failures in audit mode', { [runs('audit', 'failed', 'would_block')]: '0+5x20' }, { 10: false }],
  ['SlowInterceptor', '5% slow runs', durations('active', 50), { 5: false, 15: true }],
  ['SlowInterceptor', '0.5% slow runs', durations('active', 5), { 15: false }],
  ['SlowInterceptor', 'slow runs in audit mode', durations('audit', 50), { 15: false }],
  ['ViolationSpike', 'a jump from 1% to 30%', violations('active', 100, 1, 30), { 79: false, 90: true }],
  ['ViolationSpike', 'a jump from none', violations('active', 100, 0, 30), { 79: false, 90: true }],
  ['ViolationSpike', 'a steady 30%', violations('active', 100, 30, 30), { 90: false }],
  ['ViolationSpike', 'a jump to only 2%', violations('active', 1000, 1, 20), { 90: false }],
  ['ViolationSpike', 'a handful of calls', violations('active', 2, 0, 1), { 90: false }],
  ['ViolationSpike', 'a jump in audit mode', violations('audit', 100, 1, 30), { 90: false }],
  ['CircuitOpen', 'a lasting outage', { [CIRCUIT]: '0x4 1x9 0x9' }, { 4: false, 9: true, 16: false }],
  ['CircuitOpen', 'a short outage', { [CIRCUIT]: '0x4 1 1 0x9' }, { 6: false, 9: false }],
  ['AuditBacklog', 'a growing age', { [AGE]: '0+60x15 0x9' }, { 5: false, 12: true, 17: false }],
  ['AuditBacklog', 'a short delay', { [AGE]: '20x20' }, { 15: false }],
  ['AuditLoss', 'a rise from zero', { [LOST]: '0x9 4x20' }, { 9: false, 10: true, 16: false }],
  ['AuditLoss', 'a loss before the first scrape', { [LOST]: '_x10 4x20' }, { 10: true, 16: false }],
] as const;

test.each(CASES)('Sightline%s on %s', async (name, _situation, series, expected) => {
  const rule = alerts.find(({ alert }) => alert === `Sightline${name}`);
  const firing = {
    exp_labels: {
      ...rule.labels,
      job: 'shop',
      ...(!name.startsWith('Audit') && { sightline_interceptor_name: 'scan' }),
    },
    exp_annotations: {
      ...rule.annotations,
      summary: rule.annotations.summary
        .replace('{{ $labels.job }}', 'shop')
        .replace('{{ $labels.sightline_interceptor_name }}', 'scan'),
    },
  };
  const scenario = {
    interval: '1m',
    input_series: Object.entries(series).map(([series, values]) => ({ series, values })),
    alert_rule_test: Object.entries(expected).map(([minute, fires]) => ({
      eval_time: `${minute}m`,
      alertname: rule.alert,
      exp_alerts: fires ? [firing] : [],
    })),
  };
  const file = join(folder, 'test.yaml');
  writeFileSync(file, JSON.stringify({ rule_files: [RULES], evaluation_interval: '1m', tests: [scenario] }));
  const { stdout, stderr } = await run('promtool', ['test', 'rules', file]).catch((error) => error);
  expect(stdout + stderr).toContain('SUCCESS');
});

test('every alert is shown both firing and staying quiet', () => {
  for (const { alert } of alerts) {
    const states = CASES.filter(([name]) => `Sightline${name}` === alert).flatMap((each) => Object.values(each[3]));
    expect(new Set(states), alert).toEqual(new Set([true, false]));
  }
});

test('promtool accepts the Prometheus config', async () => {
  expect((await run('promtool', ['check', 'config', 'collectors/prometheus.yaml'])).stdout).toContain('SUCCESS');
});
