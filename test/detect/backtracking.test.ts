// Each text takes a moment when matching is linear and minutes when it is not, so no clock is needed.
import { expect, test } from 'vitest';
import { scrubText } from '../../src/detect/index.js';
import { elicitationPiiBlocker, piiRedactor } from '../../src/policies/index.js';
import { run, textResult } from '../policies/run.js';

test.each(['_eyJ', '-eyJ'])('a long run of %s holds no token', (unit) => {
  const text = unit.repeat(300_000);
  expect(scrubText(text) === text).toBe(true);
});

test.each(['', 'session_', 'session-'])('a JWT is found after "%s"', (before) => {
  const token = [{ alg: 'HS256' }, { sub: 'someone' }, 'a signature'].map((part) =>
    Buffer.from(JSON.stringify(part)).toString('base64url'),
  );
  expect(scrubText(before + token.join('.'))).toBe(`${before}[SECRET]`);
});

test('words that could each be a path in an ssh command are read once', () => {
  const text = `ssh ${'... '.repeat(14)}x desk@example.test\n`.repeat(1000);
  expect(run(piiRedactor(), textResult(text)).info.redactions).toBe(1000);
});

test('a long key is not read again for each item under it', () => {
  const structuredContent = { ['k-'.repeat(1_000_000)]: Array(100_000).fill(123456789) };
  expect(run(piiRedactor(), { structuredContent }).modified).toBe(false);
});

test.each([
  ['digits', `pin${'1'.repeat(20_000)}x`],
  ['combining marks', `a${'\u0301\u0316'.repeat(500_000)}`],
])("a long run of %s in a form's title is read once", (_name, title) => {
  expect(run(elicitationPiiBlocker(), { requestedSchema: { properties: { a: { title } } } }).valid).toBe(true);
});
