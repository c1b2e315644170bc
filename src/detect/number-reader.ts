import { contextOf, type Context } from './label.js';
import { matchAt, type Finder } from './match.js';

/** Gives the end of a value of its kind that begins at `start`. Looks at a bounded stretch of text. */
export type NumberReader = (text: string, start: number, site: Site) => number | undefined;

export interface NumberRule {
  rule: string;
  placeholder: string;
  read: NumberReader;
}

const SEVEN_DIGITS = /\d(?:[ \u00a0\u202f.()/\u2010-\u2013-]{0,3}\d){6}/g;
const CLEAN_START =
  /(?<![A-Za-z0-9_$€£]|\d[.+]|[A-Za-z0-9][-+])|(?<=\\[nrt]|%20|%3[AD]|\b(?:tel|phone|fax|ssn|card|cc)[-_]?)/iy;
const CLEAN_END =
  /(?![A-Za-z0-9%]|_[A-Za-z0-9]|\.\d|-[A-Za-z0-9]|:\d\d\b| ?(?:[mck]m|kg|ms|px|[kMG]Hz|[KMG]i?B|bytes)\b)|%[0-7][0-9A-F]/y;
const DATE = /(?<![\d+(-])(?:19|20)\d\d-[01]\d-[0-3]\d(?![\d-])/y;
const NEXT_START = /[+(\d]/g;
const DIGITS = /\d+/y;

/** The surroundings of one candidate. */
export class Site {
  private known: Context | undefined;

  constructor(
    private readonly text: string,
    private readonly start: number,
    private readonly key: string,
    private readonly thorough: boolean,
  ) {}

  context(): Context {
    this.known ??= contextOf(this.text, this.start, this.key);
    return this.thorough && this.known.label === 'other' ? { adjacent: false } : this.known;
  }

  /** Whether a value ending here is whole, and not the head of a longer number or identifier. */
  endsCleanly(end: number): boolean {
    return this.thorough ? !isDigit(this.text, end) : matchAt(CLEAN_END, this.text, end) !== null;
  }

  followsNumber(): boolean {
    return this.text[this.start - 1] === ' ' && isDigit(this.text, this.start - 2);
  }

  /** Whether a number of at least `width` digits stands one space before or after. */
  inRow(end: number, width: number): boolean {
    const neighbour = new RegExp(`(?:^| )\\d{${width},4} $`);
    if (neighbour.test(this.text.slice(Math.max(0, this.start - 6), this.start))) return true;
    return (
      this.text[end] === ' ' && (/^\d+(?![\d/-])/.exec(this.text.slice(end + 1, end + 8))?.[0].length ?? 0) >= width
    );
  }
}

/** One pass finds every stretch with seven digits close together; the readers look only there. */
export function numberFinder(rules: readonly NumberRule[], thorough: boolean): Finder {
  return (text, key, found) => {
    let position = 0;
    for (let dense; (dense = matchAt(SEVEN_DIGITS, text, position));) {
      // By far the most common such stretch, and never a match.
      if (matchAt(DATE, text, dense.index)) {
        position = DATE.lastIndex;
        continue;
      }
      const limit = dense.index + dense[0].length;
      position = Math.max(position, dense.index - 2);
      while (position < limit) {
        const start = matchAt(NEXT_START, text, position)?.index ?? limit;
        position = start + (matchAt(DIGITS, text, start)?.[0].length ?? 1);
        if (!startsCleanly(text, start, thorough)) continue;
        const site = new Site(text, start, key, thorough);
        for (const { rule, placeholder, read } of rules) {
          const end = read(text, start, site);
          if (end === undefined) continue;
          found.push({ start, end, rule, placeholder });
          position = end;
          break;
        }
      }
    }
  };
}

function startsCleanly(text: string, start: number, thorough: boolean): boolean {
  return thorough ? !/[A-Za-z0-9]/.test(text.charAt(start - 1)) : matchAt(CLEAN_START, text, start) !== null;
}

function isDigit(text: string, index: number): boolean {
  const code = text.charCodeAt(index);
  return code >= 48 && code <= 57;
}
