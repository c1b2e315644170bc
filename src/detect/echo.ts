import { scrubText } from './scrub.js';
import { SECRET_RULES } from './secret-rules.js';

const MAX_NODES = 20_000;
const MAX_CHARACTERS = 256 * 1024;
const MAX_SEARCHED = 16 * 1024 * 1024;
const MAX_FINDING = 2048;
const MASK = '[VALUE]';

/** Words that findings are made of. On their own they say nothing about a payload. */
const COMMON = new Set(
  `a an the and or not no is are was were be been has have had do does did may must can cannot should would to of in on
  at by for from with without as it its this that these those than then if but only any all one more most less least too
  many much few long short large per over under above below outside such you your please use used try again after
  before tool tools call calls argument arguments params result results content text message messages error errors value
  values field fields property properties key keys name path file note input output request response schema type string
  number integer boolean object array null true false item items required missing invalid valid allowed denied blocked
  forbidden rejected refused failed found contains contain match matches matched pattern rule policy limit rate exceeded
  exceeds expected unknown additional equal empty format length characters secret token tokens password sensitive data
  personal email address detected model form asks minute requests retry seconds principal caller list uri url`.split(
    /\s+/,
  ),
);
const RULES = new Set(SECRET_RULES);
const PROTOCOL_KEYS = new Set(['type', 'role', 'mimeType', 'method', 'mode', 'resultType', 'stopReason', 'level']);
const FREE_FORM_KEYS = new Set(['arguments', 'structuredContent', 'input', 'data', 'metadata']);
const IDENTIFIER = /^[\w$./-]{1,64}$/;
const TERM = /\[(?:EMAIL|PHONE|SSN|CARD|IBAN|IP|SECRET|VALUE)\]|[\p{L}\p{N}]+(?:[_-][\p{L}\p{N}]+)*/gu;
// Scripts without spaces are compared two characters at a time.
const WORD = /[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^_\u0e00-\u0eff\u3040-\u9fff-]{1,24}/g;

interface Corpus {
  /** The payload's strings in lower case, one a line. */
  text: string;
  /** False when the payload was too large to read to the end. */
  whole: boolean;
  keys: Set<string>;
  name?: string;
}

/**
 * Gives a function that scrubs a finding's text and also masks the words that it repeats from `payload`.
 * When the payload is too large to search, every uncommon word counts as repeated.
 */
export function createEchoScrubber(payload: unknown): (findingText: string) => string {
  let corpus: Corpus | undefined;
  let searched = 0;
  const verdicts = new Map<string, boolean>();

  const isEcho = (word: string, { text, whole, keys }: Corpus): boolean => {
    if (COMMON.has(word) || /^(?:[a-z]|\d\d?)$/.test(word)) return false;
    let verdict = verdicts.get(word);
    if (verdict !== undefined) return verdict;
    searched += text.length;
    if (searched > MAX_SEARCHED) return true;
    // Part of a longer word counts, since findings often cut a value short.
    const found = /^[a-z0-9]{2,3}$/.test(word)
      ? new RegExp(`(?<![a-z0-9])${word}(?![a-z0-9])`).test(text)
      : text.includes(word);
    verdict = found || (!whole && !keys.has(word));
    if (verdicts.size < MAX_NODES) verdicts.set(word, verdict);
    return verdict;
  };

  return (findingText) => {
    if (findingText === '') return '';
    const known = (corpus ??= readPayload(payload));
    // Scrubbed with a margin, so that the cut cannot leave half of a match behind.
    const scrubbed = scrubText(findingText.slice(0, 2 * MAX_FINDING));
    const cut = scrubbed.length > MAX_FINDING || findingText.length > 2 * MAX_FINDING;
    let finding = cut ? `${scrubbed.slice(0, Math.max(0, Math.min(MAX_FINDING, scrubbed.length - 64)))}…` : scrubbed;
    finding = finding.replace(/(["'`])([^"'`\n]{2,200})\1/g, (quoted, quote: string, inside: string) =>
      inside !== known.name && known.text.includes(`\n${inside.toLowerCase()}\n`) ? quote + MASK + quote : quoted,
    );
    const maskWords = (part: string): string =>
      part.replace(TERM, (term) => {
        if (term.startsWith('[') || RULES.has(term) || term === known.name) return term;
        return term.match(WORD)?.some((word) => isEcho(word.toLowerCase(), known)) ? MASK : term;
      });
    // A name such as `github.delete` is several terms.
    const masked =
      known.name && /[./]/.test(known.name)
        ? finding.split(known.name).map(maskWords).join(known.name)
        : maskWords(finding);
    return masked.replace(/\[VALUE\](?:[^\p{L}\p{N}[\]"']{0,3}\[VALUE\])+/gu, MASK);
  };
}

function readPayload(payload: unknown): Corpus {
  const lines: string[] = [];
  const keys = new Set<string>();
  let [nodes, room, whole] = [0, MAX_CHARACTERS, true];
  const add = (text: string): void => {
    if (text.length > room) whole = false;
    else {
      lines.push(text);
      room -= text.length;
    }
  };
  const { name } = (payload ?? {}) as { name?: unknown };
  const toolName = typeof name === 'string' && IDENTIFIER.test(name) ? name : undefined;
  const visit = (value: unknown, freeForm: boolean, depth: number): void => {
    if (typeof value === 'string') add(value);
    else if (typeof value === 'number' && Math.abs(value) >= 1000) add(String(value));
    if (typeof value !== 'object' || value === null) return;
    const isList = Array.isArray(value);
    for (const key of isList ? value.keys() : Object.keys(value)) {
      if (++nodes > MAX_NODES || depth > 256) {
        whole = false;
        return;
      }
      const child = (value as Record<string | number, unknown>)[key];
      if (typeof key === 'string') {
        if (!IDENTIFIER.test(key)) add(key);
        else for (const word of key.toLowerCase().split(/[^a-z0-9]+/)) keys.add(word);
        if (depth === 0 && key === 'name' && toolName) continue;
        if (!freeForm && PROTOCOL_KEYS.has(key) && typeof child === 'string' && IDENTIFIER.test(child)) continue;
      }
      visit(child, freeForm || FREE_FORM_KEYS.has(key as string), depth + 1);
    }
  };
  visit(payload, false, 0);
  return { text: `\n${lines.join('\n').toLowerCase()}\n`, whole, keys, name: toolName };
}
