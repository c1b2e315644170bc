import type { Match } from './match.js';

/** A text with the escapes in its JSON strings resolved, at every level of nesting, so that rules see the real words. */
export interface Unescaped {
  source: string;
  text: string;
  /** The strings that had escapes: where their contents lie in `source`, and where they start in `text`. */
  strings: { from: number; to: number; at: number; inner: Unescaped }[];
}

const MAX_NESTING = 8;

export function unescapeStrings(source: string, depth = 0): Unescaped {
  const strings: Unescaped['strings'] = [];
  let escape = depth < MAX_NESTING ? source.indexOf('\\') : -1;
  if (escape < 0) return { source, text: source, strings };
  let text = '';
  let copied = 0;
  let lineEnd = -1;
  for (let open = source.indexOf('"'); open >= 0 && escape >= 0;) {
    const close = closingQuote(source, open);
    if (close < 0) break;
    if (lineEnd < open) lineEnd = (source.indexOf('\n', open) + 1 || source.length + 1) - 1;
    if (lineEnd < close) {
      // A JSON string has no line break, so this quote was prose.
      open = close;
      continue;
    }
    if (escape < open) escape = source.indexOf('\\', open);
    const content = escape >= 0 && escape < close ? parseString(source.slice(open, close + 1)) : undefined;
    if (content !== undefined) {
      const inner = unescapeStrings(content, depth + 1);
      text += source.slice(copied, open + 1);
      strings.push({ from: open + 1, to: close, at: text.length, inner });
      text += inner.text;
      copied = close;
    }
    open = source.indexOf('"', close + 1);
  }
  return { source, text: text + source.slice(copied), strings };
}

function closingQuote(text: string, open: number): number {
  for (let quote = text.indexOf('"', open + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text[before] === '\\') before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return -1;
}

function parseString(literal: string): string | undefined {
  // Checked first because a thrown error costs far more than a search.
  // eslint-disable-next-line no-control-regex
  if (/[\x00-\x1f]|\\(?!["/bfnrt]|u[0-9a-fA-F]{4})/.test(literal.replaceAll('\\\\', '_'))) return undefined;
  return JSON.parse(literal) as string;
}

/** Turns sorted matches in `view.text` into edits of `view.source` that leave any JSON in it valid. */
export function toSourceEdits(view: Unescaped, matches: readonly Match[]): Match[] {
  const edits: Match[] = [];
  let next = 0;
  /** The parts of the matches that lie between two offsets, counted from the first. */
  const take = (from: number, to: number): Match[] => {
    const parts: Match[] = [];
    for (let match; (match = matches[next]) && match.start < to; next++) {
      const [start, end] = [Math.max(match.start, from) - from, Math.min(match.end, to) - from];
      if (start < end) parts.push({ ...match, start, end });
      if (match.end > to) break;
    }
    return parts;
  };
  let [viewOffset, sourceOffset] = [0, 0];
  const takePlain = (to: number): void => {
    for (const part of take(viewOffset, to))
      edits.push({ ...part, start: part.start + sourceOffset, end: part.end + sourceOffset });
  };
  for (const { from, to, at, inner } of view.strings) {
    takePlain(at);
    [viewOffset, sourceOffset] = [at + inner.text.length, to];
    const parts = take(at, viewOffset);
    if (parts.length === 0) continue;
    const locate = escapedOffsets(view.source, from);
    for (const { start, end, rule, placeholder } of toSourceEdits(inner, parts)) {
      edits.push({
        start: locate(start),
        end: locate(end),
        rule,
        placeholder: JSON.stringify(placeholder).slice(1, -1),
      });
    }
  }
  takePlain(view.text.length);
  return isJson(view.source) ? keepToValues(view.source, edits) : edits.map((edit) => quoteMember(view.source, edit));
}

/** Maps rising offsets in a string's value to offsets in its escaped form, which starts at `from`. */
function escapedOffsets(source: string, from: number): (offset: number) => number {
  let [reached, position] = [0, from];
  return (offset) => {
    for (; reached < offset; reached++)
      position += source[position] !== '\\' ? 1 : source[position + 1] === 'u' ? 6 : 2;
    return position;
  };
}

function isJson(text: string): boolean {
  if (!/^\s*(?:\{\s*"|\[\s*[-\d"{[tfn]|")/.test(text) || !'}]"'.includes(text.trimEnd().slice(-1))) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Cuts edits down to the insides of strings. A number that is touched becomes a string. */
function keepToValues(json: string, edits: readonly Match[]): Match[] {
  const kept: Match[] = [];
  const token = /"|-?\d[\d.eE+-]*/g;
  let next = 0;
  for (let found; next < edits.length && (found = token.exec(json));) {
    const isString = found[0] === '"';
    const from = found.index + Number(isString);
    const to = isString ? closingQuote(json, found.index) : token.lastIndex;
    token.lastIndex = to + Number(isString);
    for (let edit; (edit = edits[next]) && edit.start < to; next++) {
      const [start, end] = [Math.max(edit.start, from), Math.min(edit.end, to)];
      if (start < end && isString) kept.push({ ...edit, start, end });
      else if (start < end && kept.at(-1)?.start !== from) {
        kept.push({ ...edit, start: from, end: to, placeholder: JSON.stringify(edit.placeholder) });
      }
      if (edit.end > to) break;
    }
  }
  return kept;
}

/** A member's number in JSON lines, or in JSON quoted by prose, becomes a string too. */
function quoteMember(text: string, edit: Match): Match {
  const isMember =
    /": ?$/.test(text.slice(Math.max(0, edit.start - 3), edit.start)) &&
    /^\d+[,}\r\n]$/.test(text.slice(edit.start, edit.end + 1));
  return isMember ? { ...edit, placeholder: JSON.stringify(edit.placeholder) } : edit;
}
