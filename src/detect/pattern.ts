import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import type { Finder } from './match.js';

/** A user's regular expression, run by an engine that never backtracks. */
export interface Pattern {
  test(text: string): boolean;
  testWhole(text: string): boolean;
  /** Calls `onMatch` for each non-empty match. Throws a `PatternOverrun` rather than take more than linear time. */
  each(text: string, onMatch: (start: number, end: number) => void): void;
}

export class PatternOverrun extends Error {
  override readonly name = 'PatternOverrun';
}

const BASE_MICROSECONDS = 100_000;
const MICROSECONDS_PER_CHARACTER = 10;

/** Throws when `source` is not RE2 syntax. */
export function compilePattern(source: string): Pattern {
  const { RE2JS } = createRequire(import.meta.url)('re2js') as typeof Re2;
  const compiled = RE2JS.compile(source);
  return {
    test: (text) => compiled.test(text),
    testWhole: (text) => compiled.testExact(text),
    each(text, onMatch) {
      if (!compiled.test(text)) return;
      // One search is linear, but `a*b|a` reads to the end of `aaa…` again for every match.
      const budget = BASE_MICROSECONDS + text.length * MICROSECONDS_PER_CHARACTER;
      let began: NodeJS.CpuUsage | undefined;
      for (let matcher = compiled.matcher(text), count = 1; matcher.find(); count++) {
        if (matcher.end() > matcher.start()) onMatch(matcher.start(), matcher.end());
        if (count % 8 === 0 && process.cpuUsage((began ??= process.cpuUsage())).user > budget) {
          throw new PatternOverrun('a pattern took too long on this text');
        }
      }
    },
  };
}

/** Never matches within one of the `placeholders`, so that masking twice changes nothing. */
export function patternFinder(
  pattern: Pattern,
  rule: string,
  placeholder: string,
  placeholders: readonly string[],
): Finder {
  const masked = new RegExp(placeholders.map((known) => known.replace(/[^\w]/g, '\\$&')).join('|'), 'g');
  return (text, _key, found) => {
    let next: RegExpExecArray | null | undefined;
    masked.lastIndex = 0;
    pattern.each(text, (from, end) => {
      for (let start = from; start < end;) {
        while (next === undefined || (next && next.index + next[0].length <= start)) next = masked.exec(text);
        const stop = next ? Math.min(next.index, end) : end;
        if (start < stop) found.push({ start, end: stop, rule, placeholder });
        start = next && next.index < end ? next.index + next[0].length : end;
      }
    });
  };
}
