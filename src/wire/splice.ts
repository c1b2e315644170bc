import { memberStart, skipSpace, valueEnd } from './scan.js';

/**
 * Valid JSON `text` with the value at `path` set to `valueText`, and every other character as it was. Missing objects
 * on the way are created. If something else is in the way, the text comes back unchanged.
 */
export function spliceValue(text: string, path: readonly string[], valueText: string): string {
  let start = skipSpace(text, 0);
  for (const [depth, key] of path.entries()) {
    if (text[start] !== '{') return text;
    const next = memberStart(text, start, key);
    if (next < 0) {
      const nested = path
        .slice(depth + 1)
        .reduceRight((inner, name) => `{${JSON.stringify(name)}:${inner}}`, valueText);
      return insertMember(text, start, `${JSON.stringify(key)}:${nested}`);
    }
    start = next;
  }
  return text.slice(0, start) + valueText + text.slice(valueEnd(text, start));
}

/** Adds `memberText` at the head of the object that opens at `objectStart`. */
export function insertMember(text: string, objectStart: number, memberText: string): string {
  const comma = text[skipSpace(text, objectStart + 1)] === '}' ? '' : ',';
  return text.slice(0, objectStart + 1) + memberText + comma + text.slice(objectStart + 1);
}
