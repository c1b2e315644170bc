// JSON as text, spelled in all the ways that a round trip through JSON.parse would lose.
import fc from 'fast-check';

export const FUZZ = { seed: 2624, numRuns: Number(process.env.SIGHTLINE_FUZZ_RUNS ?? 300) };

export const space = fc.constantFrom('', '', '', ' ', '\t ');
export const numberText = fc.oneof(
  fc.bigInt().map(String),
  fc.integer().map(String),
  fc.constantFrom('1.0', '-0', '1E3', '0.10', '1e400', '1e-400', '0.1234567890123456789', '9007199254741007'),
);
const stringText = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 6 }).map((text) => JSON.stringify(text)),
  fc.constantFrom('"\\u0041\\/"', '"\\\\"', '"\\"}{:,"', '"__proto__"', '"10"', '"2"', '"_meta"', '"id"', '"\\ud800"'),
);
const padded = (text) => fc.tuple(space, text, space).map((parts) => parts.join(''));

const { value, object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    numberText,
    stringText,
    fc.constantFrom('true', 'false', 'null'),
    tie('array'),
    tie('object'),
  ),
  array: fc.array(padded(tie('value')), { maxLength: 3 }).map((items) => `[${items.join(',')}]`),
  object: fc
    .uniqueArray(fc.tuple(padded(stringText), padded(tie('value'))), {
      maxLength: 3,
      selector: ([key]) => JSON.parse(key),
    })
    .map((members) => `{${members.map((member) => member.join(':')).join(',')}}`),
}));
export { value as jsonText, object as objectText };
