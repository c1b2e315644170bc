import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { encodeRecord } from '../../src/audit/kafka/record.js';

const kafkajsRecord = createRequire(import.meta.url)('kafkajs/src/protocol/recordBatch/record/v0');

it('a record has the bytes that kafkajs would give it', () => {
  const length = fc.oneof(fc.nat(200), fc.constantFrom(63, 64, 8191, 8192, 65_536));
  const bytes = length.map((size) => Buffer.alloc(size, 'event'));
  const headers = fc.dictionary(fc.constantFrom('content-type', 'traceparent', 'blåbær', ''), bytes);
  const property = fc.property(fc.record({ offsetDelta: length, key: bytes, value: bytes, headers }), (record) => {
    expect(encodeRecord(record).equals(kafkajsRecord(record).buffer)).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
