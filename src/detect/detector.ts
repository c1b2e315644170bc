import { toSourceEdits, unescapeStrings } from './json-text.js';
import { mergeMatches, replaceMatches, type Finder, type Match } from './match.js';

export interface Detector {
  /** The rule behind each match. `key` is the name that the text was stored under. */
  rulesIn(text: string, key?: string): string[];
  /** The text with each match replaced in place. Calls `onMatch` for each. */
  mask(text: string, key?: string, onMatch?: (rule: string) => void): string;
}

export interface DetectorOptions {
  /** Matched text for which this is true stays. */
  allows?: (value: string) => boolean;
  /** A quick test that every text with a match passes. */
  precheck?: RegExp;
}

const MAX_PASSES = 8;

export function createDetector(finders: readonly Finder[], { allows, precheck }: DetectorOptions = {}): Detector {
  const find = (text: string, key: string): Match[] => {
    const found: Match[] = [];
    for (const finder of finders) finder(text, key, found);
    return mergeMatches(allows ? found.filter(({ start, end }) => !allows(text.slice(start, end))) : found);
  };
  return {
    rulesIn(text, key = '') {
      if (precheck?.test(text) === false) return [];
      return find(unescapeStrings(text).text, key).map(({ rule }) => rule);
    },
    mask(text, key = '', onMatch) {
      if (precheck?.test(text) === false) return text;
      // A replacement changes its neighbours' surroundings and can uncover another match, so go on until none is left.
      for (let pass = 0; pass < MAX_PASSES; pass++) {
        const view = unescapeStrings(text);
        const matches = find(view.text, key);
        const edits = matches.length > 0 ? toSourceEdits(view, matches) : matches;
        if (edits.length === 0) break;
        if (onMatch) for (const { rule } of edits) onMatch(rule);
        text = replaceMatches(text, edits);
      }
      return text;
    },
  };
}
