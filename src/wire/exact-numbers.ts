import { decodeString, isNumberStart, skipSpace, stringEnd, valueEnd } from './scan.js';

type Container = Readonly<Record<string, unknown>>;

/** The numbers in some JSON text that `JSON.stringify` would spell differently. */
interface Literals {
  /** By the parsed container that holds them, then by key or index. */
  readonly placed: Map<object, Map<string, string>>;
  /** Those that lose digits as a double, by that double; null where two spellings share one. */
  readonly lossy: Map<number, string | null>;
}

/**
 * Serialises `value`, a changed copy of `original`, which was parsed from `originalText`. A number that the change left
 * alone keeps the digits that it had there, even if it moved.
 */
export function stringifyKeepingNumbers(value: unknown, original: unknown, originalText: string): string {
  if (!hasOddNumber(originalText)) return JSON.stringify(value);
  const literals: Literals = { placed: new Map(), lossy: new Map() };
  collect(originalText, skipSpace(originalText, 0), original, literals);
  return write(value, original, literals);
}

function isOdd(literal: string): boolean {
  return String(Number(literal)) !== literal;
}

function isLossy(literal: string): boolean {
  return literal.length > 15 || !Number.isFinite(Number(literal));
}

function hasOddNumber(text: string): boolean {
  for (let index = 0; index < text.length; index++) {
    if (text[index] === '"') index = stringEnd(text, index) - 1;
    else if (isNumberStart(text.charCodeAt(index))) {
      const end = valueEnd(text, index);
      if (isOdd(text.slice(index, end))) return true;
      index = end - 1;
    }
  }
  return false;
}

/** Walks the container at `start` beside its parsed form. Returns the index after it. */
function collect(text: string, start: number, parsed: unknown, literals: Literals): number {
  const container = parsed as Container;
  const keyed = text[start] === '{';
  let index = skipSpace(text, start + 1);
  for (let position = 0; text[index] !== '}' && text[index] !== ']'; position++) {
    let key = String(position);
    if (keyed) {
      const keyEnd = stringEnd(text, index);
      key = decodeString(text.slice(index, keyEnd)) ?? '';
      index = skipSpace(text, skipSpace(text, keyEnd) + 1);
    }
    const nested = text[index] === '{' || text[index] === '[';
    const end = nested ? collect(text, index, container[key], literals) : valueEnd(text, index);
    if (isNumberStart(text.charCodeAt(index))) note(container, key, text.slice(index, end), literals);
    index = skipSpace(text, end);
    if (text[index] === ',') index = skipSpace(text, index + 1);
  }
  return index + 1;
}

function note(container: object, key: string, literal: string, { placed, lossy }: Literals): void {
  const value = Number(literal);
  if (!Number.isSafeInteger(value)) {
    const earlier = lossy.get(value);
    lossy.set(value, isLossy(literal) && (earlier === undefined || earlier === literal) ? literal : null);
  }
  if (isOdd(literal) || isLossy(literal))
    placed.set(container, (placed.get(container) ?? new Map<string, string>()).set(key, literal));
}

function write(value: unknown, counterpart: unknown, literals: Literals): string {
  if (typeof value === 'number') return literals.lossy.get(value) ?? JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const container = value as Container;
  // A container that was kept whole speaks for itself; a rebuilt one is compared with what stood in its place.
  const source = (
    literals.placed.has(value) ? value : typeof counterpart === 'object' ? counterpart : null
  ) as Container | null;
  const spellings = source ? literals.placed.get(source) : undefined;
  const writeMember = (key: string): string => {
    const literal = spellings?.get(key);
    if (literal !== undefined && Object.is(Number(literal), container[key])) return literal;
    return write(container[key], source && Object.hasOwn(source, key) ? source[key] : undefined, literals);
  };
  if (Array.isArray(value)) return `[${value.map((_item, index) => writeMember(String(index))).join(',')}]`;
  const keys = Object.keys(value).filter((key) => container[key] !== undefined);
  return `{${keys.map((key) => `${JSON.stringify(key)}:${writeMember(key)}`).join(',')}}`;
}
