import { context, propagation, trace } from '@opentelemetry/api';
import { AlwaysOffSampler, AlwaysOnSampler } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import { validateHeaderValue } from 'node:http';
import { describe, expect, test } from 'vitest';
import { createObserver } from '../../src/telemetry/observer.js';
import { begin, observeCall, registerSdk, SPAN_ID, TRACE_ID, TRACEPARENT } from './harness.js';

const VALID = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-0[0-3]$/;
const UNSAMPLED = `00-${TRACE_ID}-${SPAN_ID}-00`;
const OTHER_PARENT = `00-${'c3'.repeat(16)}-${'d4'.repeat(8)}-01`;
const send = (start) => observeCall(createObserver(), { start });

describe.each([
  ['no SDK', () => {}],
  ['an SDK', registerSdk],
])('with %s', (_, setUp) => {
  test("passes on the caller's trace, state and baggage under a new span id", () => {
    setUp();
    const baggage = 'tenant=caf%C3%A9;ttl=5, plan = gold';
    const { operation, scope, carrier } = send({ meta: { traceparent: TRACEPARENT, tracestate: 'a=1,b=2', baggage } });
    expect(operation.baggage).toEqual({ tenant: 'café', plan: 'gold' });
    expect(carrier).toEqual({
      traceparent: expect.stringMatching(`^00-${TRACE_ID}-(?!${SPAN_ID})[0-9a-f]{16}-01$`),
      tracestate: 'a=1,b=2',
      baggage: 'tenant=caf%C3%A9;ttl=5,plan = gold',
    });
    expect(scope.carrier.traceparent).toBe(`00-${TRACE_ID}-${scope.spanId}-01`);
  });

  test('prefers _meta, and uses the header when _meta is absent or junk', () => {
    setUp();
    const traceOf = (meta, traceparent) => send({ meta, headers: { traceparent } }).operation.traceId;
    expect(traceOf({ traceparent: TRACEPARENT }, OTHER_PARENT)).toBe(TRACE_ID);
    expect(traceOf(undefined, TRACEPARENT)).toBe(TRACE_ID);
    expect(traceOf({ traceparent: 'junk' }, TRACEPARENT)).toBe(TRACE_ID);
  });

  test.each([
    `ff-${TRACE_ID}-${SPAN_ID}-01`,
    `00-${TRACE_ID}-${'0'.repeat(16)}-01`,
    `00-${'0'.repeat(32)}-${SPAN_ID}-01`,
    `${TRACEPARENT}-more`,
    TRACEPARENT.toUpperCase(),
    7,
    [[TRACEPARENT]],
  ])('starts a new, sampled trace for the traceparent %j', (traceparent) => {
    setUp();
    const { carrier } = send({ meta: { traceparent, tracestate: 'a=1' } });
    expect(carrier).toEqual({ traceparent: expect.stringMatching(VALID) });
    expect(carrier.traceparent).not.toContain(TRACE_ID);
    expect(carrier.traceparent).toMatch(/-01$/);
  });

  test('accepts a later version of traceparent, and keeps an unsampled flag', () => {
    setUp();
    expect(send({ meta: { traceparent: `01-${TRACE_ID}-${SPAN_ID}-01-more` } }).operation.traceId).toBe(TRACE_ID);
    expect(send({ meta: { traceparent: UNSAMPLED } }).carrier.traceparent).toMatch(/-00$/);
  });

  test('sends on only what is bounded and safe in a header, whatever arrives', () => {
    setUp();
    const piece = fc.constantFrom('a', 'k=v', ',', ';', '=', ' ', '\r\n', '%', '%ff', 'é', '\ud800', 'x'.repeat(3000));
    const text = fc.oneof(
      fc.array(piece, { maxLength: 30 }).map((pieces) => pieces.join('')),
      fc.jsonValue(),
    );
    const property = fc.property(text, text, (tracestate, baggage) => {
      const { carrier } = send({ meta: { traceparent: TRACEPARENT, tracestate, baggage } });
      for (const [name, value] of Object.entries(carrier)) {
        validateHeaderValue(name, value);
        expect(value.length).toBeLessThanOrEqual(8192);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('gives a library call one trace id, whenever it is read', () => {
    setUp();
    const { operation, scope } = send({ kind: 'inline' });
    expect(scope.carrier.traceparent).toContain(operation.traceId);
    const early = begin(createObserver(), { kind: 'inline' });
    expect(early.traceparent).toMatch(VALID);
    expect(early.upstream({}).carrier.traceparent).toContain(early.traceId);
    expect(send({ kind: 'inline', traceId: TRACE_ID }).scope.carrier.traceparent).toContain(TRACE_ID);
  });
});

test('keeps baggage keys that look like object internals as plain data', () => {
  const { baggage } = begin(createObserver(), { meta: { baggage: '__proto__=x,broken,ok=1' } });
  expect(Object.keys(baggage)).toEqual(['__proto__', 'ok']);
});

test('links the header when _meta wins', () => {
  const sdk = registerSdk();
  send({ meta: { traceparent: OTHER_PARENT }, headers: { traceparent: TRACEPARENT } });
  expect(sdk.spans().flatMap(({ links }) => links.map((link) => link.context.spanId))).toEqual([SPAN_ID]);
});

test("does not turn off a caller's sampling by recording nothing, and asks the sampler once", () => {
  let asked = 0;
  const off = new AlwaysOffSampler();
  const sdk = registerSdk({ sampler: { shouldSample: () => (asked++, off.shouldSample()) } });
  const { carrier, scope } = send({ meta: { traceparent: TRACEPARENT } });
  expect(carrier.traceparent).toMatch(/-01$/);
  expect(scope.spanId).toMatch(/^[0-9a-f]{16}$/);
  expect([asked, sdk.spans().length]).toEqual([1, 0]);
  expect(send({}).carrier.traceparent).toMatch(/-00$/);
});

test('records under an unsampled caller when the sampler is always on', () => {
  const sdk = registerSdk({ sampler: new AlwaysOnSampler() });
  expect(send({ meta: { traceparent: UNSAMPLED } }).carrier.traceparent).toMatch(/-01$/);
  expect(sdk.spans()).toHaveLength(4);
});

test('continues the active span and baggage only for calls made in this process', () => {
  const sdk = registerSdk();
  const host = trace.getTracer('host').startSpan('host');
  const baggage = propagation.createBaggage({ tenant: { value: 'a b' } });
  context.with(propagation.setBaggage(trace.setSpan(context.active(), host), baggage), () => {
    const { operation, carrier } = send({ kind: 'inline' });
    expect(sdk.span('chain request').parentSpanContext.spanId).toBe(host.spanContext().spanId);
    expect([operation.baggage, carrier.baggage]).toEqual([{ tenant: 'a b' }, 'tenant=a%20b']);
    expect(send({ inProcess: true }).operation.traceId).toBe(host.spanContext().traceId);
    expect(send({}).operation.traceId).not.toBe(host.spanContext().traceId);
  });
});
