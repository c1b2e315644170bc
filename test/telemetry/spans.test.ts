import { propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { expect, test } from 'vitest';
import { KEY, SPANS } from '../../src/telemetry/catalogue.js';
import { createObserver } from '../../src/telemetry/observer.js';
import { begin, keptLogger, observeCall, openChain, registerSdk, step, SUBJECT } from './harness.js';

const FAILED = step({ outcome: 'failed', cause: 'timeout', effect: 'failed_open', detail: 'no answer in 5 ms' });
const BLOCKED = step({ outcome: 'violated', effect: 'blocked', severity: 'error' });
const errorsOf = (sdk) =>
  sdk.spans().flatMap(({ name, kind, status }) => (status.code === SpanStatusCode.ERROR ? [[name, kind]] : []));

test("makes a step's span and the baggage current in its handler, and ends it after the recorded time", () => {
  const sdk = registerSdk();
  const work = () => [trace.getActiveSpan().spanContext().spanId, propagation.getActiveBaggage().getEntry('k').value];
  const { seen, scope } = observeCall(createObserver(), { start: { meta: { baggage: 'k=v' } }, work });
  const { duration, startTime } = sdk.span('validate guard');
  expect(seen).toEqual([scope.spanId, 'v']);
  expect(duration[1] / 1e6).toBeCloseTo(2, 2);
  expect(Math.abs(startTime[0] - Date.now() / 1000)).toBeLessThan(30);
});

test('roots the trace of a library call at its chain', () => {
  const sdk = registerSdk();
  observeCall(createObserver(), { start: { kind: 'inline' } });
  expect(sdk.span('chain request').parentSpanContext).toBeUndefined();
  expect(sdk.spans().map(({ kind }) => kind)).not.toContain(SpanKind.SERVER);
});

test('marks a failure as an error on its own span alone', () => {
  const sdk = registerSdk();
  observeCall(createObserver(), { record: FAILED });
  expect(errorsOf(sdk)).toEqual([['validate guard', SpanKind.INTERNAL]]);
});

test('marks no span as an error for a violation, but keeps the code that the caller got', () => {
  const sdk = registerSdk();
  const operation = begin(createObserver());
  openChain(operation).step(SUBJECT, performance.now()).end(BLOCKED);
  operation.end({ code: -32602 });
  expect(errorsOf(sdk)).toEqual([]);
  expect(sdk.span('tools/call echo').attributes).toMatchObject({ 'error.type': '-32602', 'rpc.status_code': '-32602' });
});

test("marks both outer spans for the upstream's error", () => {
  const sdk = registerSdk();
  observeCall(createObserver(), { end: { errorType: 'tool_error' } });
  expect(errorsOf(sdk).map(([, kind]) => kind)).toEqual([SpanKind.CLIENT, SpanKind.SERVER]);
});

test('leaves the effect of a step that never started where a tail sampler finds it', () => {
  const sdk = registerSdk();
  const chain = openChain(begin(createObserver()));
  chain.unstarted(step({ outcome: 'skipped', cause: 'halted' }));
  chain.unstarted({ ...FAILED, durationMs: 0 });
  chain.end({ status: 'success', durationMs: 1 });
  chain.unstarted({ ...FAILED, effect: 'would_block', durationMs: 0 });
  expect(sdk.spans().map(({ attributes }) => attributes[KEY.effect])).toEqual(['failed_open', 'would_block']);
});

test('sets exactly the attributes that the catalogue lists', () => {
  const sdk = registerSdk();
  const start = { requestId: '1', sessionId: 's', protocolVersion: '2025-11-25', transport: 'pipe' };
  const record = { ...FAILED, severity: 'warn', subject: { ...SUBJECT, version: '1' } };
  for (const method of ['tools/call', 'prompts/get'])
    observeCall(createObserver(), { start: { ...start, method }, record, end: { code: -1 } });
  const keysOf = (wanted) => new Set(sdk.spans().flatMap((span) => (wanted(span) ? Object.keys(span.attributes) : [])));
  const listed = ({ attributes }) => new Set(attributes.map((name) => KEY[name]));
  expect(keysOf(({ kind }) => kind === SpanKind.SERVER)).toEqual(listed(SPANS.server));
  expect(keysOf(({ name }) => name === 'validate guard')).toEqual(listed(SPANS.step));
  expect([...listed(SPANS.chain)]).toEqual(expect.arrayContaining([...keysOf(({ name }) => name === 'chain request')]));
});

test("keeps a record's raw fields out of spans, metrics and logs", async () => {
  const sdk = registerSdk();
  const logger = keptLogger();
  const marker = 'marker@example.test';
  const raw = { findings: [{ message: marker }], input: marker, output: marker, result: marker, vendor: marker };
  const observer = createObserver({ logger });
  const start = { event: marker, meta: { baggage: `who=${marker}` } };
  observeCall(observer, { start, record: { ...BLOCKED, ...raw } });
  observer.refusal({ reason: 'limit', detail: 'limits.depth', method: marker, sessionId: marker });
  const shown = [sdk.spans().map(({ name, attributes }) => [name, attributes]), await sdk.collect(), logger.lines];
  expect(JSON.stringify(shown)).toContain('guard');
  expect(JSON.stringify(shown)).not.toContain(marker);
});

test.each(['onStart', 'onEnd'])('counts a span processor that throws in %s, and carries on', async (hook) => {
  const processor = { onStart() {}, onEnd() {} };
  processor[hook] = () => {
    throw new Error('broken');
  };
  const sdk = registerSdk({ spanProcessors: [processor] });
  const { carrier } = observeCall(createObserver());
  expect(carrier.traceparent).toMatch(/^00-[0-9a-f]{32}-[0-9a-f]{16}-01$/);
  expect(await sdk.total('sightline.telemetry.faults')).toBeGreaterThan(0);
  expect(await sdk.total('sightline.interceptor.invocations')).toBe(1);
});
