import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import fc from 'fast-check';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { SpanEncoder } from '../../src/telemetry/span-encoder.js';
import { startOtlpReceiver } from '../support/otlp.js';

const hex = (bytes) => fc.uint8Array({ minLength: bytes, maxLength: bytes }).map((b) => Buffer.from(b).toString('hex'));
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.nat(9000).map((length) => 'x'.repeat(length)),
);
const time = fc.tuple(fc.nat(4e9), fc.nat(999_999_999));
const value = fc.oneof({ weight: 20, arbitrary: text }, fc.boolean(), fc.maxSafeNat(), fc.constant(0.5));
const ids = fc.record({ traceId: hex(16), spanId: hex(8), traceFlags: fc.constant(1), isRemote: fc.boolean() });
const shared = {
  resource: { attributes: { 'service.name': 'shop', 'process.pid': 4242 } },
  instrumentationScope: { name: 'test', version: '1' },
  events: [],
  droppedAttributesCount: 0,
  droppedEventsCount: 0,
  droppedLinksCount: 0,
};
const span = fc
  .record({
    name: fc.oneof(fc.constant('repeated'), fc.string({ minLength: 1 })),
    kind: fc.nat(4),
    startTime: time,
    endTime: time,
    status: fc.record({ code: fc.nat(2) }),
    attributes: fc.oneof(
      fc.dictionary(fc.constantFrom('a', 'b', 'c', 'é'), value),
      fc.dictionary(fc.constantFrom('a', 'b'), fc.boolean()),
    ),
    parentSpanContext: fc.option(ids, { nil: undefined }),
    links: fc.oneof(
      { weight: 9, arbitrary: fc.constant([]) },
      ids.map((context) => [{ context }]),
    ),
    state: fc.constantFrom(undefined, { serialize: () => 'a=1' }),
    ids,
  })
  .map(({ ids, state, ...fields }) => ({ ...shared, ...fields, spanContext: () => ({ ...ids, traceState: state }) }));

test("decodes to the same spans as the SDK's own encoding", async () => {
  const otlp = await startOtlpReceiver();
  onTestFinished(otlp.close);
  const decoded = async (body) => {
    await fetch(`${otlp.endpoint}/v1/traces`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-protobuf' },
      body,
    });
    return otlp.spans
      .splice(0)
      .map((each) => JSON.stringify(each))
      .sort();
  };
  let [total, handedOver] = [0, 0];
  const encoder = new SpanEncoder(
    (spans) => ((handedOver += spans.length), ProtobufTraceSerializer.serializeRequest(spans)),
  );
  const property = fc.asyncProperty(fc.array(span, { minLength: 1 }), async (spans) => {
    total += spans.length;
    expect(await decoded(encoder.encode(spans))).toEqual(
      await decoded(ProtobufTraceSerializer.serializeRequest(spans)),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
  expect(handedOver / total).toSatisfy((share) => share > 0 && share < 0.8);
});

test('what it remembers of a name or a value takes no more memory than its bytes', () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const held = () => (collect(), collect(), process.memoryUsage().arrayBuffers);
  const [model] = fc.sample(span, { seed: 1, numRuns: 1 });
  const encoder = new SpanEncoder(() => expect.unreachable());
  const encode = (id) => encoder.encode([{ ...model, links: [], name: `call ${id}`, attributes: { session: id } }]);

  const before = held();
  for (let session = 0; session < 400; session++) {
    encode(String(session).padStart(100, '0'));
    // Other work uses up Node's pool between one session and the next.
    for (let piece = 0; piece < 8; piece++) Buffer.allocUnsafe(Buffer.poolSize / 4);
  }
  expect(held() - before).toBeLessThan(400 * 2048);
  expect(encode('0'.repeat(100)).length).toBeGreaterThan(200);
});
