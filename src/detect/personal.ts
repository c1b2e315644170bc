import { readCard } from './card.js';
import { emailFinder } from './email.js';
import { findIbans } from './iban.js';
import { findIps } from './ip.js';
import type { Finder } from './match.js';
import { numberFinder, type NumberRule } from './number-reader.js';
import { readPhone } from './phone.js';
import { readSsn } from './ssn.js';

export const PERSONAL_KINDS = ['email', 'phone', 'ssn', 'card', 'iban', 'ip'] as const;
export type PersonalKind = (typeof PERSONAL_KINDS)[number];
export const DEFAULT_KINDS: readonly PersonalKind[] = ['email', 'phone', 'ssn', 'card', 'iban'];

const NUMBER_RULES: readonly (NumberRule & { rule: PersonalKind })[] = [
  { rule: 'card', placeholder: '[CARD]', read: readCard },
  { rule: 'ssn', placeholder: '[SSN]', read: readSsn },
  { rule: 'phone', placeholder: '[PHONE]', read: readPhone },
];

/** `thorough` gives up precision for recall, for text that is stored rather than acted on. */
export function personalFinders(kinds: readonly PersonalKind[], thorough = false): Finder[] {
  const numbers = NUMBER_RULES.filter(({ rule }) => kinds.includes(rule));
  return [
    kinds.includes('email') && emailFinder(thorough),
    kinds.includes('iban') && findIbans,
    kinds.includes('ip') && findIps,
    numbers.length > 0 && numberFinder(numbers, thorough),
  ].filter((finder) => finder !== false);
}
