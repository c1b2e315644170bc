import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createDigest } from '../../src/audit/digest.js';

test("a digest is Node's HMAC-SHA-256, for any key and any text", () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('\ud800', '€'.repeat(8192), '€'.repeat(8193), `a${'😀'.repeat(20_000)}`),
  );
  fc.assert(
    fc.property(
      fc.string({ unit: 'binary', minLength: 1, maxLength: 80, size: 'max' }),
      fc.array(text, { maxLength: 3 }),
      (key, texts) => {
        expect(texts.map(createDigest(key))).toEqual(
          texts.map((each) => createHmac('sha256', key).update(each).digest('hex')),
        );
      },
    ),
    { seed: 5, numRuns: 200 },
  );
});
