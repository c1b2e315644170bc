import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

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
