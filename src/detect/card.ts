import type { NumberReader } from './number-reader.js';
import { matchAt } from './match.js';

// Longest first, so that a number followed by its security code is tried both ways.
const LAYOUTS = [
  /[2-6]\d{12,18}/y,
  /[2-6]\d{3}([ \u00a0.\u2010-\u2013-]| - | {2})\d{4}\1\d{4}\1\d{4}\1\d{3}/y,
  /[2-6]\d{3}([ \u00a0.\u2010-\u2013-]| - | {2})(?:\d{4}\1\d{4}\1\d{1,4}|\d{6}\1\d{4,5})/y,
];
const COULD_START = /[2-6]\d{3}/y;

const ISSUERS = [
  /^4(?:\d{15}|\d{12}|\d{18})$/, // Visa
  /^(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}$/, // Mastercard
  /^3[47]\d{13}$/, // American Express
  /^(?:6011|64[4-9]\d|65\d\d|62\d\d)\d{12}(?:\d{3})?$/, // Discover, UnionPay
  /^35(?:2[89]|[3-8]\d)\d{12}(?:\d{3})?$/, // JCB
  /^3(?:0[0-59]|[689]\d)\d{11}(?:\d\d)?$/, // Diners Club
  /^(?:5018|5020|5038|5893|6304|6759|676[1-3]|220[0-4]|5019|506[67]|508\d|60[678]\d|636[23])\d{12,15}$/, // Maestro, Mir, Dankort, RuPay, Elo
];

export const readCard: NumberReader = (text, start, site) => {
  if (!matchAt(COULD_START, text, start)) return undefined;
  for (const layout of LAYOUTS) {
    const [written, separator] = matchAt(layout, text, start) ?? [];
    if (!written || !site.endsCleanly(start + written.length)) continue;
    const digits = written.replace(/\D/g, '');
    if (!passesLuhn(digits) || !ISSUERS.some((issuer) => issuer.test(digits))) continue;
    const { label, mentionsCard } = site.context();
    // One number in ten passes the checksum, so a rare length or a slice of a longer row needs the word "card".
    const doubtful = separator ? site.inRow(start + written.length, 4) : digits.length === 13 || digits.length > 16;
    if (label === 'card' || (separator && mentionsCard) || (label !== 'other' && !doubtful))
      return start + written.length;
  }
  return undefined;
};

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let index = 0; index < digits.length; index++) {
    const digit = digits.charCodeAt(digits.length - 1 - index) - 48;
    sum += index % 2 === 0 ? digit : digit * 2 - (digit > 4 ? 9 : 0);
  }
  return sum % 10 === 0;
}
