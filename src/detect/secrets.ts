import { matchAt, type Finder } from './match.js';
import { tokenFinder } from './secret-tokens.js';

const KEY_HEADER = /-----BEGIN (?:[A-Z0-9]{1,12} ){0,2}PRIVATE KEY(?: BLOCK)?-----/g;
const KEY_PREAMBLE = /(?:[\s>+]|\\{1,4}[nr]|["'`],?|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,100}){0,64}/y;
const KEY_LINE = /[A-Za-z0-9+/=]+/y;
const KEY_LINE_BREAK = /(?:[\s>]|\\{1,4}[nr]|["'`](?: ?[+,])?(?=\s{1,40}["'`])|(?<=\s)["'`]){1,64}/y;
const KEY_FOOTER = /-----END [A-Z0-9 ]{1,40}-----/y;

const URL_PASSWORD = /:\/\/([^\s/:@"<>`\\]{0,128}):([^\s/"`\\]{1,256})@(?=[\w[$%{])/y;
const STAND_IN_PASSWORD =
  /^(?:(?:my|your|the|db|some)?[_-]?(?:pass(?:w(?:or)?d)?|pwd?|secret|token|api[_-]?key)(?:[_-]?here)?|p|b|bar|x-oauth-basic|x+|\*+|\.+|redacted|%s|%\w+%|%\(.*|\$[a-z_]+|[$#]?[{(<[].*[})>\]])$/i;

/** A header with key material after it. Code that only mentions the header is not a key. */
const findPrivateKeys: Finder = (text, _key, found) => {
  for (let header, position = 0; (header = matchAt(KEY_HEADER, text, position));) {
    position = header.index + header[0].length;
    let cursor = position + (matchAt(KEY_PREAMBLE, text, position)?.[0].length ?? 0);
    let material = 0;
    let end = cursor;
    for (let line, short = 0; short < 3 && (line = matchAt(KEY_LINE, text, cursor)?.[0]);) {
      // Only a key's last lines are short, and they count only if the footer follows.
      if (line.length < 16) short++;
      else [material, end] = [material + line.length, cursor + line.length];
      cursor += line.length;
      cursor += matchAt(KEY_LINE_BREAK, text, cursor)?.[0].length ?? 0;
    }
    const footer = matchAt(KEY_FOOTER, text, cursor)?.[0];
    if (footer ? material === 0 && !/\sMI|\\nMI/.test(text.slice(position, cursor)) : material < 32) continue;
    if (/x{16}/i.test(text.slice(position, position + 80))) continue;
    position = footer ? cursor + footer.length : end;
    found.push({ start: header.index, end: position, rule: 'private-key', placeholder: '[SECRET]' });
  }
};

function urlPasswordFinder(thorough: boolean): Finder {
  return (text, _key, found) => {
    for (let at = text.indexOf('://'); at >= 0; at = text.indexOf('://', at + 3)) {
      const [, user = '', password] = matchAt(URL_PASSWORD, text, at) ?? [];
      if (!password || password === '[SECRET]' || /^\d+[?#,']/.test(password)) continue;
      if (!thorough && STAND_IN_PASSWORD.test(password)) continue;
      const start = at + user.length + 4;
      found.push({ start, end: start + password.length, rule: 'url-credentials', placeholder: '[SECRET]' });
    }
  };
}

export function secretFinders(disabled: readonly string[] = [], thorough = false): Finder[] {
  const enabled = (rule: string): boolean => !disabled.includes(rule);
  return [
    enabled('private-key') && findPrivateKeys,
    tokenFinder(enabled),
    enabled('url-credentials') && urlPasswordFinder(thorough),
  ].filter((finder) => finder !== false);
}
