import { AlwaysOffSampler } from '@opentelemetry/sdk-trace-base';
import { expect, test } from 'vitest';
import { KEY, LABEL_LIMITS, METRICS } from '../../src/telemetry/catalogue.js';
import { createObserver } from '../../src/telemetry/observer.js';
import { begin, observeCall, openChain, registerSdk, step, SUBJECT } from './harness.js';

const POLICY = { policyHash: 'h', reason: 'start', interceptors: [SUBJECT] };
const VIOLATED = step({ outcome: 'violated', effect: 'blocked', severity: 'error' });
const FAILED_OPEN = step({ outcome: 'failed', effect: 'failed_open', cause: 'timeout' });
const reading = (events, circuitOpen = false) => ({
  interceptors: [{ name: 'guard', circuitOpen, shadowQueue: 2 }],
  audit: { events, shipped: 1, lost: 0, backlogBytes: 10, backlogAgeSeconds: events },
});

test('exports violations, fail-opens and losses at zero before any call', async () => {
  const sdk = registerSdk();
  createObserver().policy({ ...POLICY, interceptors: [{ ...SUBJECT, enforcePercent: 10 }] });
  for (const metric of ['violations', 'failOpens', 'auditLost']) expect(await sdk.total(METRICS[metric].name)).toBe(0);
  const modes = (await sdk.points(METRICS.violations.name)).map(({ attributes }) => attributes[KEY.mode]);
  expect(new Set(modes)).toEqual(new Set(['active', 'audit']));
});

test('counts every run when no trace is sampled, and times only those that ran', async () => {
  const sdk = registerSdk({ sampler: new AlwaysOffSampler() });
  const observer = createObserver();
  observer.policy(POLICY);
  for (const record of [step(), step(), VIOLATED, FAILED_OPEN]) observeCall(observer, { record });
  openChain(begin(observer)).unstarted(step({ outcome: 'skipped', cause: 'shed' }));
  expect(await sdk.total(METRICS.invocations.name)).toBe(5);
  expect(await sdk.total(METRICS.violations.name)).toBe(1);
  expect(await sdk.total(METRICS.failOpens.name)).toBe(1);
  const [{ value }] = await sdk.points(METRICS.stepDuration.name);
  expect([value.count, value.sum, value.buckets.boundaries[0]]).toEqual([4, 0.008, 0.00005]);
});

test('uses an SDK that is registered after the observer was made', async () => {
  const observer = createObserver();
  observer.policy(POLICY);
  observeCall(observer);
  const sdk = registerSdk();
  observeCall(observer);
  expect(sdk.spans()).toHaveLength(4);
  expect(await sdk.total(METRICS.invocations.name)).toBe(1);
  expect(await sdk.total(METRICS.failOpens.name)).toBe(0);
});

test('adds up the chains of one process, and keeps the counts of one that has closed', async () => {
  const sdk = registerSdk();
  const [first, second] = [createObserver(), createObserver()];
  const stops = [first.watch(() => reading(5, true)), second.watch(() => reading(7))];
  for (const observer of [first, second]) observeCall(observer, { record: VIOLATED });
  const read = () =>
    Promise.all(
      ['violations', 'auditEvents', 'auditBacklog', 'auditBacklogAge', 'circuitOpen', 'shadowQueue'].map((metric) =>
        sdk.total(METRICS[metric].name),
      ),
    );
  expect(await read()).toEqual([2, 12, 20, 7, 1, 4]);
  for (const stop of [...stops, ...stops]) stop();
  expect(await read()).toEqual([2, 12, 0, 0, 0, 0]);
});

test('bounds the labels that a caller chooses, and keeps room for tools that exist', async () => {
  const sdk = registerSdk();
  const observer = createObserver();
  for (let n = 0; n < 300; n++) {
    observeCall(observer, { start: { name: `guess-${n}` }, end: { code: n } });
    observeCall(observer, { start: { method: `made/up-${n}`, name: undefined } });
  }
  observeCall(observer, { start: { name: 'real' } });
  const valuesOf = async ({ name }, key) => new Set((await sdk.points(name)).flatMap((at) => at.attributes[key] ?? []));
  const tools = await valuesOf(METRICS.serverDuration, KEY.tool);
  expect([tools.size, tools.has('real'), tools.has('_other')]).toEqual([LABEL_LIMITS.names / 2 + 2, true, true]);
  expect((await valuesOf(METRICS.serverDuration, KEY.errorType)).size).toBe(LABEL_LIMITS.errors + 1);
  expect((await valuesOf(METRICS.invocations, KEY.event)).size).toBe(LABEL_LIMITS.methods + 2);
  expect(await sdk.total(METRICS.serverDuration.name)).toBe(601);
});

test('emits every metric in the catalogue, with its unit and labels', async () => {
  const sdk = registerSdk();
  const observer = createObserver();
  const stop = observer.watch(() => reading(1));
  observeCall(observer, { record: VIOLATED, end: { code: -32602 } });
  observeCall(observer, { record: FAILED_OPEN, start: { method: 'prompts/get' } });
  observer.refusal({ reason: 'limit', detail: 'limits.depth' });
  observer.count({ kind: 'evicted', table: 'tools' });
  observer.count({ kind: 'dropped', reason: 'no_stream' });
  observer.count({ kind: 'output_schema_broken' });
  const emitted = (await sdk.collect()).map(({ descriptor: { name, unit }, dataPoints }) => [
    name,
    [unit, new Set(dataPoints.flatMap(({ attributes }) => Object.keys(attributes)))],
  ]);
  stop();
  const { droppedSpans, ...ofTheLibrary } = METRICS;
  const listed = Object.values(ofTheLibrary).map(({ name, unit, attributes }) => [
    name,
    [unit, new Set(attributes.map((attribute) => KEY[attribute]))],
  ]);
  expect(Object.fromEntries(emitted)).toEqual(Object.fromEntries(listed));
});
