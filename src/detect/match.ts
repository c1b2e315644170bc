/** A stretch of text that a rule matched, and what stands in for it. */
export interface Match {
  start: number;
  end: number;
  rule: string;
  placeholder: string;
}

/** Adds its matches to `found`, in any order. `key` is the name that the text was stored under, or empty. */
export type Finder = (text: string, key: string, found: Match[]) => void;

const CONTEXT = 64;

/** The few words before `start`, beginning with the key when the text has no more. */
export function textBefore(text: string, start: number, key: string): string {
  if (start >= CONTEXT) return text.slice(start - CONTEXT, start);
  return key === '' ? text.slice(0, start) : `${key.slice(-CONTEXT)}: ${text.slice(0, start)}`;
}

/** Lower-case words separated by single spaces: `homePhone_2` gives `home phone 2`. Placeholders are not words. */
export function toWords(text: string): string {
  return text
    .replace(/\[[A-Z]+\]/g, ' ')
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, ' ')
    .trim();
}

/** Sorts matches and joins those that overlap, under the earliest one's rule. */
export function mergeMatches(found: Match[]): Match[] {
  if (found.length < 2) return found;
  const merged: Match[] = [];
  for (const match of found.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = merged.at(-1);
    if (last && match.start < last.end) last.end = Math.max(last.end, match.end);
    else merged.push(match);
  }
  return merged;
}

/** `matches` must be sorted and apart. */
export function replaceMatches(text: string, matches: readonly Match[]): string {
  let result = '';
  let position = 0;
  for (const { start, end, placeholder } of matches) {
    result += text.slice(position, start) + placeholder;
    position = end;
  }
  return result + text.slice(position);
}

/** What the sticky `pattern` matches at `position`. */
export function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}
