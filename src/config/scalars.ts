// Values as people write them, and as variables expand: `Audit` for `audit`, `"true"` in quotes, `5 s`.
import * as z from 'zod/mini';
import { LONGEST_TIMER_MS } from '../protocol/clock.js';
import { parseDuration, parseHttpUrl, parseListen, parseSize } from './units.js';

type JsonSchema = Record<string, unknown>;

/** The usual spelling of each scalar, for the JSON Schema that editors complete from. */
export const spellings = z.registry<JsonSchema>();

const STRING = { type: 'string' };
const NUMBER_OR_STRING = { anyOf: [{ type: 'number' }, STRING] };
const VARIABLE = { type: 'string', pattern: '\\$\\{' };

/** A scalar that `parse` can read. `expected` finishes the sentence "must be …". */
function scalar<T>(expected: string, spelling: JsonSchema, parse: (text: string) => T | undefined): z.ZodMiniType<T> {
  const schema: z.ZodMiniType<T> = z.pipe(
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
  spellings.add(schema, spelling);
  return schema;
}

function between(least: number, most: number, value: number | undefined): number | undefined {
  return value !== undefined && value >= least && value <= most ? value : undefined;
}

export function oneOf<const Word extends string>(...words: Word[]): z.ZodMiniType<Word> {
  return scalar(words.join(' or '), { anyOf: [{ enum: words }, VARIABLE] }, (text) =>
    words.find((word) => word === text.trim().toLowerCase()),
  );
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): z.ZodMiniType<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return scalar(
    `a whole number ${range}`,
    { anyOf: [{ type: 'integer', minimum: least, maximum: most }, VARIABLE] },
    (text) => (/^[-+]?\d+$/.test(text.trim()) ? between(least, most, Number(text)) : undefined),
  );
}

export function size(most = Number.MAX_SAFE_INTEGER, limit = ''): z.ZodMiniType<number> {
  return scalar(`a size such as 64MiB${limit}`, NUMBER_OR_STRING, (text) => between(1, most, parseSize(text)));
}

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

export const anyText = scalar('text', { anyOf: [STRING, { type: 'number' }, { type: 'boolean' }] }, (text) => text);
export const text = scalar('text that is not empty', STRING, (value) => (value.trim() === '' ? undefined : value));
export const boolean = scalar('true or false', { anyOf: [{ type: 'boolean' }, VARIABLE] }, (value) =>
  BOOLEANS.get(value.trim().toLowerCase()),
);
export const duration = scalar('a duration such as 200ms or 5s', NUMBER_OR_STRING, (value) =>
  between(1, LONGEST_TIMER_MS, parseDuration(value)),
);
export const percent = scalar('a number from 0 to 100', NUMBER_OR_STRING, (value) =>
  between(0, 100, Number(/^(\d+(?:\.\d+)?) ?%?$/.exec(value.trim())?.[1])),
);
export const listen = scalar('HOST:PORT, such as 127.0.0.1:8080', NUMBER_OR_STRING, parseListen);
export const httpUrl = scalar(
  'an http:// or https:// URL',
  STRING,
  (value) => parseHttpUrl(value.trim()) && value.trim(),
);
export const headerValue = scalar('text on one line, and not an empty token', STRING, (value) =>
  /^(?:bearer|basic)?\s*$/i.test(value) || /[^\t\x20-\x7e]/.test(value.trim()) ? undefined : value.trim(),
);
