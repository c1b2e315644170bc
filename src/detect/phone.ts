import { createRequire } from 'node:module';
import type * as PhoneLibrary from 'libphonenumber-js';
import { matchAt } from './match.js';
import type { NumberReader, Site } from './number-reader.js';

const GAP = '[ \\u00a0\\u202f.\\u2010-\\u2013-]';
const GROUPS = `(?:(?:${GAP}?\\(\\d{1,5}\\)${GAP}?|${GAP})\\d{1,12}){0,6}`;
const INTERNATIONAL = new RegExp(`(?:\\(\\+[1-9]\\d{0,2}\\) ?\\d{1,12}|(?:\\+|00|011 )[1-9]\\d{0,14})${GROUPS}`, 'y');
const NORTH_AMERICAN = new RegExp(
  `(?:1${GAP}?)?(?:\\(\\d{3}\\)${GAP}?\\d{3}${GAP}?|[2-9]\\d\\d(${GAP})\\d{3}\\1|[2-9]\\d\\d[ /]\\d{3}-)\\d{4}`,
  'y',
);
const NATIONAL = new RegExp(`(?:\\(\\d{2,5}\\) ?)?\\d{1,12}${GROUPS}`, 'y');
const LAST_GROUP = /\D+\d+$/;
const NOT_A_PHONE =
  /^(?:\d{4}[.-]\d\d[.-]\d\d(?!\d)|\d\d[.-]\d\d[.-]\d{4}|\d+\.\d+$|\d{1,3}(?:\.\d{1,3}){3}$|(?:19|20)\d\d-(?:19|20)\d\d$)/;

let library: typeof PhoneLibrary | undefined;

// The library only judges a bounded candidate: its own search takes seconds on rows of digits.
function parse(number: string): PhoneLibrary.PhoneNumber | undefined {
  library ??= createRequire(import.meta.url)('libphonenumber-js/min') as typeof PhoneLibrary;
  return library.parsePhoneNumberFromString(number);
}

export const readPhone: NumberReader = (text, start, site) =>
  readInternational(text, start, site) ?? readNorthAmerican(text, start, site) ?? readLabelled(text, start, site);

function readInternational(text: string, start: number, site: Site): number | undefined {
  let written = matchAt(INTERNATIONAL, text, start)?.[0];
  if (!written) return undefined;
  let possibleEnd: number | undefined;
  // What follows a number may be a date or a count, so drop groups from the end until it is a valid one.
  for (; written.length >= 9; written = LAST_GROUP.test(written) ? written.replace(LAST_GROUP, '') : '') {
    const end = start + written.length;
    const groups = written.replace(/^00|^011 |\(0\)/g, ' ').match(/\d+/g) ?? [];
    const digits = groups.join('');
    if (digits.length < 8 || digits.length > 15 || !site.endsCleanly(end)) continue;
    const dialled = !written.includes('+');
    if (dialled && (groups.length < 3 || (groups[0]?.length ?? 0) > 3 || site.inRow(end, 1))) continue;
    const labelled = site.context().label === 'phone';
    if (!labelled && looksLikeArithmetic(text, start, written)) continue;
    const number = parse(`+${digits}`);
    if (!number?.isPossible()) continue;
    const codeApart = groups[0] === number.countryCallingCode;
    if (number.isValid() && (labelled || codeApart || (!dialled && digits.length >= 10))) return end;
    if (labelled || (!dialled && digits.length >= 11 && (codeApart || /^(?:1|44)/.test(digits)))) possibleEnd ??= end;
  }
  return possibleEnd;
}

/** A signed decimal, a date, an amount in thousands, or a number on a diff's added line. */
function looksLikeArithmetic(text: string, start: number, written: string): boolean {
  if (/^\+(?!1\.\d{10}$)\d+\.\d+(?: |$)|^\+\d{4}-\d\d-\d\d|^\+\d{1,3}(?:[ .]\d{3})*[ .]000[ .]000$/.test(written))
    return true;
  if (text[start - 1] !== '\n' || /^\+\d{1,3}\D/.test(written)) return false;
  return /^(?:@@ |-\d|\+\+\+ )/m.test(text.slice(Math.max(0, start - 200), start));
}

function readNorthAmerican(text: string, start: number, site: Site): number | undefined {
  const [written, separator] = matchAt(NORTH_AMERICAN, text, start) ?? [];
  if (!written) return undefined;
  const end = start + written.length;
  if (!site.endsCleanly(end) && !/^(?:x|ext)\.? ?\d/i.test(text.slice(end, end + 6))) return undefined;
  const { label } = site.context();
  if (label === 'phone') return end;
  if (label === 'other' && !written.includes('(')) return undefined;
  if (separator?.trim() !== '') return /^(?:1\D?)?\([01]/.test(written) && !written.includes('-') ? undefined : end;
  // Three numbers with spaces between them are as often a row of a table.
  return !site.inRow(end, 1) && parse(`+1${written.replace(/\D/g, '').slice(-10)}`)?.isValid() ? end : undefined;
}

/** Any national form, right after a word such as "phone". */
function readLabelled(text: string, start: number, site: Site): number | undefined {
  if (site.followsNumber()) return undefined;
  const written = matchAt(NATIONAL, text, start)?.[0];
  if (!written || written.length < 7 || !site.endsCleanly(start + written.length)) return undefined;
  const digits = written.replace(/\D/g, '').length;
  if (digits < 7 || digits > 13 || NOT_A_PHONE.test(written)) return undefined;
  const { label, adjacent, weak } = site.context();
  if (label !== 'phone' || !adjacent) return undefined;
  const dialable = /^(?:1?[2-9]\d\d[2-9]\d{6}|\(?0\d+\)?\D.{6,}|\d{3}-\d{3}-\d{4})$/.test(written);
  return dialable || (!weak && (digits >= 9 || /\D/.test(written))) ? start + written.length : undefined;
}
