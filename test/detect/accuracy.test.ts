import { describe, expect, test } from 'vitest';
import { contentFilter, piiRedactor, secretScanner } from '../../src/policies/index.js';
import { run, textResult } from '../policies/run.js';
import { blindCases, KINDS, score, tuningCases } from './labelled-set.mjs';

const masker = (kind) => {
  const [interceptor, config] = kind === 'secret' ? [contentFilter(), {}] : [piiRedactor(), { patterns: [kind] }];
  return (text) => run(interceptor, textResult(text), { config }).payload?.content[0].text ?? text;
};

describe.each(KINDS)('%s', (kind) => {
  const sets = {
    tuning: tuningCases(kind),
    'first blind': blindCases('blind-1', kind),
    'held-out': blindCases('blind-2', kind),
  };

  test.each(Object.entries(sets))('is found with precision 0.99 and recall 0.97 in the %s set', (_name, cases) => {
    expect(cases).toHaveLength(100);
    expect(cases.filter(({ value }) => value !== undefined)).toHaveLength(50);
    const { precision, recall, missed, wrong } = score(cases, masker(kind));
    expect(precision, JSON.stringify(wrong)).toBeGreaterThanOrEqual(0.99);
    expect(recall, JSON.stringify(missed)).toBeGreaterThanOrEqual(0.97);
  });
});

test('the scanner refuses exactly the texts that the filter masks', () => {
  const [scanner, mask] = [secretScanner(), masker('secret')];
  for (const { text } of [
    ...tuningCases('secret'),
    ...blindCases('blind-1', 'secret'),
    ...blindCases('blind-2', 'secret'),
  ]) {
    expect(run(scanner, textResult(text)).valid, text).toBe(mask(text) === text);
  }
});

test('the score counts misses, false findings and damage beside a value', () => {
  const cases = [
    { text: 'a X b', value: 'X' },
    { text: 'a Y b', value: 'Y' },
    { text: 'a Z', value: 'Z' },
    { text: 'X' },
  ];
  const result = score(cases, (text) => text.replace(/X|a Z/, '#'));
  expect([result.found, result.missed.length, result.wrong.length]).toEqual([2, 1, 2]);
});
