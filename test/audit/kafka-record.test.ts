import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { encodeRecord } from '../../src/audit/kafka/record.js';
import { tuneKafkajs } from '../../src/audit/kafka/tuning.js';

const require = createRequire(import.meta.url);
const kafkajsRecord = require('kafkajs/src/protocol/recordBatch/record/v0');

it('a record has the bytes that kafkajs would give it', () => {
  const length = fc.oneof(fc.nat(200), fc.constantFrom(63, 64, 8191, 8192, 65_536));
  const bytes = length.map((size) => Buffer.alloc(size, 'event'));
  const headers = fc.dictionary(fc.constantFrom('content-type', 'traceparent', 'blåbær', ''), bytes);
  const property = fc.property(fc.record({ offsetDelta: length, key: bytes, value: bytes, headers }), (record) => {
    expect(encodeRecord(record).equals(kafkajsRecord(record).buffer)).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

it("any record is decoded as kafkajs would decode it, ours or another program's", () => {
  const path = 'kafkajs/src/protocol/recordBatch/record/v0/decoder';
  const [Decoder, usual] = [require('kafkajs/src/protocol/decoder'), require(path)];
  tuneKafkajs();
  const tuned = require(path);
  expect(tuned).not.toBe(usual);
  const text = fc.string({ maxLength: 300, size: 'max' });
  const name = fc.constantFrom('content-type', 'traceparent', 'traceparent', 'other');
  const headers = fc.dictionary(name, fc.oneof(text, text, fc.array(text, { maxLength: 2 })));
  const [key, timestampDelta] = [fc.option(text), fc.constantFrom(0, 0, 0, 700)];
  const records = fc.record({ offsetDelta: fc.nat(99_999), timestampDelta, key, value: key, headers });
  const contexts = fc.record({
    firstOffset: fc.constantFrom('0', '123456789', '9007199254740993'),
    timestampType: fc.constantFrom(0, 0, 0, 1),
    isControlBatch: fc.constantFrom(false, false, false, true),
  });
  const property = fc.property(records, contexts, (record, batch) => {
    const body = new Decoder(kafkajsRecord(record).buffer).readVarIntBytes();
    const context = { ...batch, magicByte: 2, firstTimestamp: '1798156800000', maxTimestamp: '1798156800900' };
    expect(tuned(new Decoder(body), context)).toEqual(usual(new Decoder(body), context));
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});
