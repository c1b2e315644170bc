// Reads recording format 1, and JSON-RPC messages that a person wrote.
import { z } from 'zod';
import { readLines, type TextLine } from '../../audit/text-lines.js';
import { ConfigError } from '../../protocol/errors.js';
import { isArray, member } from '../../protocol/json.js';
import { arrayItems } from '../../wire/scan.js';
import { printable } from '../format.js';
import { RECORDING_FORMAT, RECORDING_LINE_START } from '../recording.js';

/** A message is escaped into its line, so the line can be several times `limits.messageSize`. */
const MAX_LINE_BYTES = 400 * 1024 * 1024;

const ZONED_TIME = /^\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d)$/;
/** Comments, and the fence of a Markdown block. */
const IGNORED = /^(?:#|\/\/|```)/;

const recordedLine = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('message'),
    ref: z.string().optional(),
    time: z
      .string()
      .transform((time) => (ZONED_TIME.test(time) ? Date.parse(time) : NaN))
      .refine((time) => !Number.isNaN(time), 'must be a time with its zone, such as 2026-03-02T09:00:00Z'),
    from: z.enum(['client', 'server']),
    session: z.string().optional(),
    sessionId: z.string().optional(),
    principal: z
      .object({
        type: z.enum(['user', 'service', 'anonymous']),
        id: z.string().optional(),
        claims: z.record(z.string(), z.unknown()).optional(),
      })
      .optional(),
    cohort: z.string().optional(),
    text: z.string(),
  }),
  z.object({
    kind: z.literal('verdict'),
    ref: z.string(),
    verdict: z.enum(['allowed', 'changed', 'blocked']),
    by: z.string().optional(),
    text: z.string().optional(),
  }),
  z.object({ kind: z.literal('dropped'), messages: z.number() }),
]);

const KINDS: readonly unknown[] = recordedLine.options.map(({ shape }) => shape.kind.value);

export type RecordingItem = { line: number } & (
  | z.infer<typeof recordedLine>
  /** A bare JSON-RPC message. */
  | { kind: 'written'; text: string }
  /** What a process that was killed left of a line. */
  | { kind: 'torn' }
  /** A kind of line that a later release may have added. */
  | { kind: 'unknown' }
);

/** Throws a `ConfigError` that names the line on anything else. */
export async function* readRecording(file: string): AsyncGenerator<RecordingItem> {
  const unfinished: TextLine[] = [];
  let depth = 0;
  for await (const lines of readLines(file, { maxLineBytes: MAX_LINE_BYTES })) {
    for (const line of lines) {
      if (line.overlong) throw lineError(file, line.number, 'the line is too long to read');
      const text = line.text.trim();
      if (text === '' || IGNORED.test(text)) continue;
      if (
        unfinished.length === 0 &&
        RECORDING_LINE_START.startsWith(text.slice(0, RECORDING_LINE_START.length)) &&
        text !== '{'
      ) {
        yield* recordedItems(file, line.number, text);
        continue;
      }
      // People paste messages that were formatted over several lines.
      unfinished.push(line);
      depth += bracketBalance(text);
      if (depth > 0) continue;
      depth = 0;
      yield* writtenItems(file, unfinished.splice(0));
    }
  }
  yield* writtenItems(file, unfinished);
}

export function lineError(file: string, line: number, reason: string): ConfigError {
  return new ConfigError(`${file}:${line}: ${printable(reason, 300)}`);
}

function recordedItems(file: string, line: number, text: string): RecordingItem[] {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return [{ kind: 'torn', line }];
  }
  return itemsOf(file, line, text, value);
}

function writtenItems(file: string, lines: readonly TextLine[]): RecordingItem[] {
  const line = lines[0]?.number;
  if (line === undefined) return [];
  const text = lines.map((each) => each.text.trim()).join(' ');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw lineError(file, line, `not valid JSON: ${likelyMistake(text)}`);
  }
  if (!isArray(value)) return itemsOf(file, line, text, value);
  let [position, row, rowEnd] = [0, -1, 0];
  return arrayItems(text).flatMap((item, index) => {
    const start = text.indexOf(item, position);
    position = start + item.length;
    while (rowEnd <= start) rowEnd += (lines[++row]?.text.trim().length ?? 0) + 1;
    return itemsOf(file, lines[row]?.number ?? line, item, value[index]);
  });
}

/** The parser's own message would quote the text, which is raw traffic. */
function likelyMistake(text: string): string {
  const syntax = text.slice(0, 100_000).replace(/"(?:[^"\\]|\\.)*"/g, '""');
  if (/,\s*(?:[}\]]|$)/.test(syntax)) return 'remove the trailing comma';
  if (/['“”‘’]/.test(syntax)) return 'strings need straight double quotes';
  if (/\b(?:NaN|Infinity|None|True|False|undefined)\b/.test(syntax)) return 'a bare word must be true, false or null';
  if (bracketBalance(text) > 0) return 'a bracket or a quote is never closed';
  return 'expected a JSON-RPC message, or a line from "proxy --record"';
}

function itemsOf(file: string, line: number, text: string, value: unknown): RecordingItem[] {
  const format = member(value, 'recording');
  if (format === undefined) {
    if (member(value, 'specversion') === undefined) return [{ kind: 'written', line, text }];
    throw lineError(file, line, 'this is an audit event, which holds no raw message; record with "proxy --record"');
  }
  if (format !== RECORDING_FORMAT) {
    throw lineError(file, line, `recording format ${JSON.stringify(format)} is not known to this version of Sightline`);
  }
  const kind = member(value, 'kind');
  if (typeof kind === 'string' && !KINDS.includes(kind)) return [{ kind: 'unknown', line }];
  const { data, error } = recordedLine.safeParse(value);
  if (data) return [{ ...data, line }];
  throw lineError(file, line, error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
}

/** Opening less closing brackets, outside strings. */
function bracketBalance(text: string): number {
  let balance = 0;
  let quoted = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '\\') index++;
    else if (character === '"') quoted = !quoted;
    else if (!quoted && (character === '{' || character === '[')) balance++;
    else if (!quoted && (character === '}' || character === ']')) balance--;
  }
  return balance;
}
