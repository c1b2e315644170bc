import { createDetector, type Detector } from './detector.js';
import { toWords, type Finder } from './match.js';
import { DEFAULT_KINDS, personalFinders } from './personal.js';
import { secretFinders } from './secrets.js';

/** Every match has an `@`, an escape, a long token, a named value or several digits. */
const WORTH_A_LOOK = /[@%\\=]|\d\D{0,3}\d\D{0,3}\d|[\w.+/~-]{20}|-----|":/;
const ENCODED = /%[0-9A-Fa-f]{2}|~[01]|=\S{0,64}\+/;
const SECRET_KEY =
  /(?:^| )(?:pass(?:word|wd|phrase|code)s?|pwd|secrets?|authorization|cookies?|credentials?|(?:api|private|access|secret|signing) ?keys?|(?<!(?:progress|page|next|continuation) )token|cvv|cvc|pin|otp|ssn)(?: (?:value|hash|confirmation|\d+))?$/;
const NAMED_VALUE =
  /(?:pass(?:word|wd|phrase)|pwd|secret|token|api[_-]?key|signature|[?&](?:key|sig|code|auth))(?:=([^\s&#"'\\]+)|": ?"([^"]+))/gi;
const MAX_DEPTH = 256;

const findNamedValues: Finder = (text, _key, found) => {
  for (const match of text.matchAll(NAMED_VALUE)) {
    const value = match[1] ?? match[2] ?? '';
    const end = match.index + match[0].length;
    if (!/^\[[A-Z]+\]$/.test(value))
      found.push({ start: end - value.length, end, rule: 'named-value', placeholder: '[SECRET]' });
  }
};

let detector: Detector | undefined;

function scrub(text: string, key: string): string {
  if (!WORTH_A_LOOK.test(text)) return text;
  const all = (detector ??= createDetector([
    ...secretFinders([], true),
    ...personalFinders(DEFAULT_KINDS, true),
    findNamedValues,
  ]));
  if (!ENCODED.test(text)) return all.mask(text, key);
  // A word that hides a match is kept in its decoded form, masked.
  const opened = text.replace(/[^\s"]+/g, (word) => {
    if (!ENCODED.test(word)) return word;
    const decoded = decode(decode(word));
    const masked = all.mask(decoded, key);
    return masked === decoded ? word : masked;
  });
  return all.mask(opened, key);
}

/** Undoes percent-encoding, a query's `+` between digits, and a JSON pointer's escapes. */
function decode(word: string): string {
  return word
    .replace(/(?<=[\d)])\+(?=[\d(])/g, ' ')
    .replace(/(?:%[0-9A-Fa-f]{2}){1,256}/g, (bytes) => Buffer.from(bytes.replaceAll('%', ''), 'hex').toString())
    .replaceAll('~1', '/')
    .replaceAll('~0', '~');
}

/** Masks personal data and secrets in text that is about to be stored or shown. Errs on the side of masking. */
export function scrubText(text: string): string {
  return scrub(text, '');
}

/** A scrubbed copy of a JSON value: its strings, its keys, and whatever is stored under a key such as `password`. */
export function scrubJson(value: unknown): unknown {
  return scrubValue(value, '', 0);
}

function scrubValue(value: unknown, key: string, depth: number): unknown {
  if (typeof value === 'string') return scrub(value, key);
  if (typeof value === 'number') {
    const masked = value >= 1e6 ? scrub(String(value), key) : '';
    return masked.includes('[') ? masked : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (depth >= MAX_DEPTH) return '[TRUNCATED]';
  if (Array.isArray(value)) return value.map((item) => scrubValue(item, key, depth + 1));
  const entries = new Map<string, unknown>();
  for (const [name, child] of Object.entries(value)) {
    const masked = scrubText(name);
    const isSecret = child != null && typeof child !== 'boolean' && SECRET_KEY.test(toWords(name.slice(-64)));
    entries.set(
      entries.has(masked) ? `${masked}#${entries.size}` : masked,
      isSecret ? '[SECRET]' : scrubValue(child, name, depth + 1),
    );
  }
  return Object.fromEntries(entries);
}
