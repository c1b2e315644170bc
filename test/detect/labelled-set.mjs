import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';

export const KINDS = ['email', 'phone', 'ssn', 'card', 'iban', 'ip', 'secret'];

const DATA = new URL('../fixtures/data/labelled/', import.meta.url);
const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ';
const ALPHANUMERIC = `${UPPER}${UPPER.toLowerCase()}0123456789`;
const ALPHABETS = {
  A: ALPHANUMERIC,
  B: `${ALPHANUMERIC}+/`,
  U: `${UPPER}234567`,
  H: '0123456789abcdef',
  D: '123456789',
};

/** Fills each slot such as `<A36>` with repeatable noise, so that no file holds anything shaped like a live secret. */
export function fillSlots(template) {
  return template.replace(/<([ABUHD])(\d+)>/g, (_slot, kind, length, offset) => {
    const bytes = createHash('shake256', { outputLength: Number(length) })
      .update(`${offset}${template}`)
      .digest();
    return Array.from(bytes, (byte) => ALPHABETS[kind][byte % ALPHABETS[kind].length]).join('');
  });
}

/** One case a line, positives first, with the value between « and ». */
export function tuningCases(kind) {
  return readFileSync(new URL(`tuning/${kind}.txt`, DATA), 'utf8')
    .split('\n')
    .filter((line) => line !== '' && line !== '--- near misses')
    .map((line) => {
      const marked = fillSlots(line).replaceAll('⏎', '\n');
      return { text: marked.replace(/[«»]/g, ''), value: /«([^]*)»/.exec(marked)?.[1] };
    });
}

/** Cases that were written without sight of the rules. */
export function blindCases(file, kind) {
  const lines = gunzipSync(readFileSync(new URL(`${file}.jsonl.gz`, DATA)))
    .toString()
    .trim()
    .split('\n');
  return lines.map((line) => JSON.parse(line)).filter((entry) => entry.kind === kind);
}

/**
 * Scores `mask(text)`, which must mask only this kind. A positive is found when its value is gone and every placeholder
 * lies on it; any change to a near miss, or away from the value, is a false finding.
 */
export function score(cases, mask) {
  const [missed, wrong] = [[], []];
  let found = 0;
  for (const { text, value } of cases) {
    const masked = mask(text);
    if (value === undefined) {
      if (masked !== text) wrong.push({ text, masked });
      continue;
    }
    const pieces = text.split(value);
    const [before, after] = [pieces[0], pieces.at(-1)];
    if (masked.includes(value)) missed.push({ text, masked });
    else found++;
    if (!masked.startsWith(before) || !masked.endsWith(after)) wrong.push({ text, masked });
  }
  return { found, missed, wrong, precision: found / (found + wrong.length), recall: found / (found + missed.length) };
}
