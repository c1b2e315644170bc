// How caller-supplied text and identities become something that may be kept.

import { scrubJson, scrubText } from '../detect/index.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import { isArray, isObject } from '../protocol/json.js';

export const NAME_LENGTH = 128;
export const TEXT_LENGTH = 512;
/** Longer text is dropped, not cut: a secret that is cut before it is masked may no longer be recognised. */
const SCRUB_LENGTH = 64 * 1024;
const MAX_DEPTH = 64;
const MEMO_SIZE = 2048;

/** For our own text, and text that is already scrubbed. */
export function clip(text: string, length: number): string {
  const cut = text.length > length ? `${text.slice(0, length - 1)}…` : text;
  // Many JSON parsers refuse half a surrogate pair.
  return cut.replace(/\p{Surrogate}/gu, '\uFFFD');
}

export function scrubAndClip(text: string, length: number, scrub: (text: string) => string = scrubText): string {
  return text.length > SCRUB_LENGTH ? `[${text.length} characters omitted]` : clip(scrub(text), length);
}

/** A name, path or URI: scrubbed, bounded, and free of control characters. */
export function scrubName(text: string, length = NAME_LENGTH): string {
  return scrubAndClip(text, length).replace(/\p{Cc}/gu, '\uFFFD');
}

/** Remembers the answers for recent short inputs. */
export function memoize<Value>(compute: (text: string) => Value): (text: string) => Value {
  const known = new BoundedMap<string, Value>(MEMO_SIZE);
  return (text) => {
    let value = known.get(text);
    if (value === undefined) {
      value = compute(text);
      // The copy keeps a slice of a large message from holding all of it in memory.
      if (text.length <= TEXT_LENGTH) known.set(structuredClone(text), value);
    }
    return value;
  };
}

/** Roughly what is left of `room` after `value` as JSON. Stops counting once that is negative. */
function roomAfter(value: unknown, room: number, depth: number): number {
  if (typeof value === 'string') return room - value.length - 3;
  if (depth > MAX_DEPTH) return -1;
  if (isArray(value)) {
    for (const item of value) if ((room = roomAfter(item, room, depth + 1)) < 0) break;
  } else if (isObject(value)) {
    for (const key in value) if ((room = roomAfter(value[key], room - key.length - 3, depth + 1)) < 0) break;
  }
  return room - 2;
}

/** `value` scrubbed, or undefined if it is larger than about `length` characters. */
export function scrubValue(value: unknown, length: number): unknown {
  return roomAfter(value, length, 0) < 0 ? undefined : scrubJson(value);
}
