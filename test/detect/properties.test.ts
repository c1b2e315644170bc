import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { contentFilter, piiRedactor } from '../../src/policies/index.js';
import { AWS_KEY, EMAIL, run, textResult } from '../policies/run.js';

const RUNS = { seed: 1, numRuns: 400 };
const VALUES = {
  [EMAIL]: '[EMAIL]',
  '+44 20 7946 0958': '[PHONE]',
  '(415) 555-0132': '[PHONE]',
  '123-45-6789': '[SSN]',
  '4111 1111 1111 1111': '[CARD]',
  DE89370400440532013000: '[IBAN]',
  [AWS_KEY]: '[SECRET]',
};
const SCRAPS = [
  ...'"\\ \n\t,:.-+@%{}[]/01a',
  '\\n',
  '\\"',
  '\\u0040',
  'phone ',
  'order ',
  '4111111111111111',
  '2125550147',
  '://a:b7@h',
  '\u202e',
  '😀',
  '192.0.2.1',
];

const soup = fc
  .array(fc.constantFrom(...Object.keys(VALUES), ...SCRAPS), { maxLength: 12 })
  .map((parts) => parts.join(''));
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    soup,
    fc.constantFrom(4111111111111111, -4111111111111111, 1.5e300, 0, true, null),
    fc.array(tie('json'), { maxLength: 3 }),
    fc.dictionary(soup, tie('json'), { maxKeys: 3 }),
    tie('json').map((value) => JSON.stringify(value)),
  ),
}));

const masking = (interceptor, config) => (payload) => run(interceptor, payload, { config }).payload ?? payload;
const onText = (mask) => (text) => mask(textResult(text)).content[0].text;
const everything = masking(contentFilter(), { sensitivityLevel: 'high' });

describe.each([
  ['the redactor', masking(piiRedactor(), { patterns: ['email', 'phone', 'ssn', 'card', 'iban', 'ip'] })],
  ['the filter', everything],
  ['patterns that run across quotes', masking(contentFilter(), { redactPatterns: ['a.{0,6}1', '[,:].', 'true|E'] })],
])('%s', (_name, mask) => {
  test('changes nothing the second time', () => {
    fc.assert(
      fc.property(json, soup, (value, text) => {
        const once = mask({ structuredContent: { value }, ...textResult(text) });
        expect(mask(once)).toEqual(once);
      }),
      RUNS,
    );
  });

  test('keeps JSON valid, and JSON inside its strings', () => {
    fc.assert(
      fc.property(json, fc.constantFrom(0, 2), (value, indent) => {
        const masked = onText(mask)(JSON.stringify([JSON.stringify({ value }, null, indent)]));
        expect(JSON.parse(JSON.parse(masked)[0])).toBeTypeOf('object');
      }),
      RUNS,
    );
  });
});

test('planted values are replaced and every other character stays, at any depth of escaping', () => {
  const filler = fc.array(
    fc.constantFrom('the', 'é', '😀', '"', 'C:\\tmp\\', '\n', '\t', 'v1.2.3', '2026-01-02', '{', '@'),
    { maxLength: 4 },
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(filler, fc.constantFrom(...Object.keys(VALUES)))), fc.nat(3), (parts, depth) => {
      const write = (shown) => {
        let text = parts.map(([words, value]) => `${words.join(' ')}; ${shown(value)}, `).join('');
        for (let level = 0; level < depth; level++)
          text = `{ "n": 1.0, "s" :${JSON.stringify(text).replaceAll('é', '\\u00E9')}}`;
        return text;
      };
      expect(onText(everything)(write((value) => value))).toBe(write((value) => VALUES[value]));
    }),
    RUNS,
  );
});

test('in any text, what is left around the placeholders is the original, in order', () => {
  const redact = onText(masking(piiRedactor(), {}));
  fc.assert(
    fc.property(soup, (text) => {
      const kept = redact(text).split(/"?\[(?:EMAIL|PHONE|SSN|CARD|IBAN)\]"?/);
      expect(text).toMatch(
        new RegExp(`^${kept.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('[^]+')}$`),
      );
    }),
    RUNS,
  );
});
