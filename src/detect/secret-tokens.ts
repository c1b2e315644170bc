import { matchAt, textBefore, type Finder } from './match.js';
import { NAMED_TOKENS, PREFIXED_TOKENS } from './secret-rules.js';

const SHORTEST = 20;
const TOKEN_CHARACTER = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w.+/~-]/.test(String.fromCharCode(code))),
);
const REST_OF_RUN = /[\w.+/~-]*/y;
const STAND_IN =
  /x{8}|X{8}|0{16}|(?:^|[-_])(?:your|YOUR)[-_A-Z]|placeholder|PLACEHOLDER|REDACTED|[-_](?:here|HERE)$|\.\.\./;

/** Every token is a long run of the same few characters, so only such runs are shown to the rules. */
export function tokenFinder(enabled: (rule: string) => boolean): Finder {
  const prefixed = Object.entries(PREFIXED_TOKENS).map(([rule, { source }]) => ({
    rule,
    source: withPlainLoops(source),
  }));
  const anyPrefixed = new RegExp(`(?<![A-Za-z0-9])(?:${prefixed.map(({ source }) => source).join('|')})`, 'g');
  const whole = prefixed.map(({ rule, source }) => ({ rule, pattern: new RegExp(source, 'y') }));
  const named = Object.entries(NAMED_TOKENS);

  const inspect = (text: string, start: number, end: number, key: string, found: Parameters<Finder>[2]): void => {
    const run = text.slice(start, end);
    let known = false;
    for (let match, position = 0; (match = matchAt(anyPrefixed, run, position));) {
      const { index, 0: token } = match;
      position = index + token.length;
      const rule = whole.find(({ pattern }) => matchAt(pattern, run, index))?.rule ?? '';
      // A long base64 text holds any short prefix by chance.
      if (isInsideBase64(run, index, position) || (rule !== 'jwt' && isStandIn(token))) continue;
      known = true;
      if (enabled(rule)) found.push({ start: start + index, end: start + position, rule, placeholder: '[SECRET]' });
    }
    if (known || !mayBeNamed(text, start, key)) return;
    const value = run.endsWith('.') ? run.slice(0, -1) : run;
    if (!looksRandom(value) || /^pk_|^\.{0,2}\/\w+\//.test(value)) return;
    const before = textBefore(text, start, key);
    const rule = named.find(([, shape]) => shape.value.test(value) && shape.before.test(before))?.[0];
    if (!rule || !enabled(rule)) return;
    const padding = /^=*/.exec(text.slice(end, end + 2))?.[0].length ?? 0;
    found.push({ start, end: start + value.length + padding, rule, placeholder: '[SECRET]' });
  };

  return (text, key, found) => {
    // Looks at the last character of each window first, and so skips most of ordinary text.
    for (let start = 0; start + SHORTEST <= text.length;) {
      let index = start + SHORTEST - 1;
      while (index >= start && isTokenCharacter(text.charCodeAt(index))) index--;
      if (index >= start) {
        start = index + 1;
        continue;
      }
      REST_OF_RUN.lastIndex = start + SHORTEST;
      REST_OF_RUN.test(text);
      const end = REST_OF_RUN.lastIndex;
      // `\n` written out in a log or in source code ends a word.
      inspect(
        text,
        text[start - 1] === '\\' && 'nrt'.includes(text.charAt(start)) ? start + 1 : skipEscape(text, start),
        end,
        key,
        found,
      );
      start = end + 1;
    }
  };
}

/** `x{20,}` as `x{20}x*`. V8 keeps a stack entry for each turn of the first, and overflows on a run of megabytes. */
function withPlainLoops(source: string): string {
  return source.replace(/(\[[^\]]+\]|\\w)\{(\d+),\}/g, '$1{$2}$1*');
}

function isTokenCharacter(code: number): boolean {
  return code < 128 && TOKEN_CHARACTER[code] === 1;
}

function skipEscape(text: string, start: number): number {
  return text[start - 1] === '%' && /^[23][0-9A-F]/i.test(text.slice(start, start + 2)) ? start + 2 : start;
}

function mayBeNamed(text: string, start: number, key: string): boolean {
  return start === 0 ? key !== '' : ' \t:="\'`>'.includes(text.charAt(start - 1));
}

function isInsideBase64(run: string, start: number, end: number): boolean {
  return (
    start >= 60 && /^[A-Za-z0-9+/]{59}[+/]$/.test(run.slice(start - 60, start)) && !/[_.-]/.test(run.slice(start, end))
  );
}

function isStandIn(token: string): boolean {
  // Four or more plain words, as in `sk-proj-insert-the-key-from-settings`.
  return STAND_IN.test(token) || /^[a-z]{2,12}(?:[-_][a-z]{1,14}){3,12}$/.test(token);
}

/** Letters and digits that alternate as random text does, and as names and paths do not. */
function looksRandom(value: string): boolean {
  const sample = value.slice(0, 64);
  if (!/\d/.test(sample) || STAND_IN.test(sample)) return false;
  if (sample.split(/[_./-]/).filter((part) => /^(?:[a-z]{4,}|[A-Z]{4,})$/.test(part)).length >= 2) return false;
  const pieces = sample.match(/\d+|[A-Z]?[a-z]+|[A-Z]+/g) ?? [];
  return pieces.length > 4 && pieces.join('').length / pieces.length < 3.6;
}
