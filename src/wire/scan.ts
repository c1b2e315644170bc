// Reads the shape of JSON text without building it. Strings are skipped with indexOf, so large payloads are cheap.

const [QUOTE, BACKSLASH, COLON, COMMA, MINUS, ZERO, NINE] = [0x22, 0x5c, 0x3a, 0x2c, 0x2d, 0x30, 0x39];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];

export interface Shape {
  depth: number;
  /** How many object members the text has, repeated keys included. */
  members: number;
}

export interface Span {
  start: number;
  end: number;
}

/** Safe on any text, valid or not. Stops as soon as the depth passes `maxDepth`. */
export function measure(text: string, maxDepth: number): Shape {
  const shape = { depth: 0, members: 0 };
  let depth = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) index = stringEnd(text, index) - 1;
    else if (code === COLON) shape.members += 1;
    else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) depth -= 1;
    else if ((code === OPEN_OBJECT || code === OPEN_ARRAY) && ++depth > shape.depth) {
      shape.depth = depth;
      if (depth > maxDepth) break;
    }
  }
  return shape;
}

/** The index after the string that opens at `start`, or the text's length if it never closes. */
export function stringEnd(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before -= 1;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return text.length;
}

export function skipSpace(text: string, start: number): number {
  let index = start;
  while (text.charCodeAt(index) <= 0x20) index += 1;
  return index;
}

/** The index after the value that begins at `start`. */
export function valueEnd(text: string, start: number): number {
  let depth = 0;
  for (let index = start; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) {
      index = stringEnd(text, index) - 1;
      if (depth === 0) return index + 1;
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) depth += 1;
    else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth <= 1) return index + depth;
      depth -= 1;
    } else if (depth === 0 && (code === COMMA || code <= 0x20)) return index;
  }
  return text.length;
}

export function isNumberStart(code: number): boolean {
  return code === MINUS || (code >= ZERO && code <= NINE);
}

/** The text of a string literal, or undefined if it is not one. */
export function decodeString(literal: string): string | undefined {
  if (!literal.includes('\\')) return literal.slice(1, -1);
  try {
    return JSON.parse(literal) as string;
  } catch {
    return undefined;
  }
}

/** Where the value of `key` begins in the object that opens at `objectStart`, or -1. Safe on text that is cut short. */
export function memberStart(text: string, objectStart: number, key: string): number {
  if (text.charCodeAt(objectStart) !== OPEN_OBJECT) return -1;
  let index = skipSpace(text, objectStart + 1);
  while (text.charCodeAt(index) === QUOTE) {
    const keyEnd = stringEnd(text, index);
    const start = skipSpace(text, skipSpace(text, keyEnd) + 1);
    if (decodeString(text.slice(index, keyEnd)) === key) return start;
    const next = skipSpace(text, valueEnd(text, start));
    if (text.charCodeAt(next) !== COMMA) break;
    index = skipSpace(text, next + 1);
  }
  return -1;
}

/** The text of the value at `path`, exactly as written. */
export function textAt(text: string, path: readonly string[]): string | undefined {
  let start = skipSpace(text, 0);
  for (const key of path) if ((start = memberStart(text, start, key)) < 0) return undefined;
  return text.slice(start, valueEnd(text, start));
}

/** The text of the first `most` items, if `text` is an array. Safe on any text, valid or not. */
export function arrayItems(text: string, most = Infinity): string[] {
  const items: string[] = [];
  const start = skipSpace(text, 0);
  if (text.charCodeAt(start) !== OPEN_ARRAY) return items;
  let index = skipSpace(text, start + 1);
  while (index < text.length && text.charCodeAt(index) !== CLOSE_ARRAY && items.length < most) {
    const end = valueEnd(text, index);
    items.push(text.slice(index, end));
    index = skipSpace(text, end);
    if (text.charCodeAt(index) !== COMMA) break;
    index = skipSpace(text, index + 1);
  }
  return items;
}
