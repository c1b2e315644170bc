// Values as people write them, and as variables expand: `Audit` for `audit`, `"true"` in quotes, `5 s`.
import * as z from 'zod/mini';
import { parseDuration, parseHttpUrl, parseListen, parseSize } from './units.js';

/** A scalar that `parse` can read. `expected` finishes the sentence "must be …". */
export function scalar<T>(expected: string, parse: (text: string) => T | undefined): z.ZodMiniType<T> {
  return z.pipe(
    z.unknown(),
    z.transform((input, context) => {
      const isScalar = typeof input === 'string' || typeof input === 'number' || typeof input === 'boolean';
      const value = isScalar ? parse(String(input)) : undefined;
      if (value === undefined)
        context.issues.push({
          code: 'custom',
          input,
          message: input === undefined ? 'is required' : `must be ${expected}`,
        });
      return value as T;
    }),
  );
}

function between(least: number, most: number, value: number | undefined): number | undefined {
  return value !== undefined && value >= least && value <= most ? value : undefined;
}

export function oneOf<const Word extends string>(...words: Word[]): z.ZodMiniType<Word> {
  return scalar(words.join(' or '), (text) => words.find((word) => word === text.trim().toLowerCase()));
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): z.ZodMiniType<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return scalar(`a whole number ${range}`, (text) =>
    /^[-+]?\d+$/.test(text.trim()) ? between(least, most, Number(text)) : undefined,
  );
}

export function size(most = Number.MAX_SAFE_INTEGER, limit = ''): z.ZodMiniType<number> {
  return scalar(`a size such as 64MiB${limit}`, (text) => between(1, most, parseSize(text)));
}

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

export const anyText = scalar('text', (text) => text);
export const text = scalar('text that is not empty', (value) => (value.trim() === '' ? undefined : value));
export const boolean = scalar('true or false', (value) => BOOLEANS.get(value.trim().toLowerCase()));
export const duration = scalar('a duration such as 200ms or 5s', (value) =>
  between(1, 2 ** 31 - 1, parseDuration(value)),
);
export const percent = scalar('a number from 0 to 100', (value) =>
  between(0, 100, Number(/^(\d+(?:\.\d+)?) ?%?$/.exec(value.trim())?.[1])),
);
export const listen = scalar('HOST:PORT, such as 127.0.0.1:8080', parseListen);
export const httpUrl = scalar('an http:// or https:// URL', (value) => parseHttpUrl(value.trim()) && value.trim());
export const headerValue = scalar('text on one line, and not an empty token', (value) =>
  /^(?:bearer|basic)?\s*$/i.test(value) || /[^\t\x20-\x7e]/.test(value.trim()) ? undefined : value.trim(),
);
