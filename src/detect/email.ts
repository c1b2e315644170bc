import { matchAt, textBefore, type Finder } from './match.js';

// Latin, Greek and Cyrillic only: scripts without spaces would pull their whole sentence into the address.
const LETTER = 'A-Za-z\\u00c0-\\u00d6\\u00d8-\\u00f6\\u00f8-\\u024f\\u0370-\\u052f';
const WORD = `${LETTER}0-9`;
const DOMAIN = new RegExp(
  `(?:[${WORD}][${WORD}-]{0,62}\\.){1,8}(xn--[a-z0-9-]{2,59}|[${LETTER}]{2,24})(?![${WORD}])`,
  'y',
);
const LOCAL = new RegExp(
  `(?<=("[${WORD}][${WORD} .+_-]{0,62}"|(?:[${WORD}_.+-]|%2[Bb]|%[89A-F][0-9A-F]|(?<=[${LETTER}])'(?=[${LETTER}])){1,96}))`,
  'y',
);

/** Endings of file names, versions and member accesses that are not top-level domains. */
const NOT_A_DOMAIN = new Set(
  `png jpg jpeg gif svg webp avif ico bmp tiff pdf js mjs cjs jsx ts mts tsx css scss less html htm json yaml yml toml xml
  txt csv log lock map wasm tgz gz tar jar exe dll rb go cpp hpp java php vue patch diff conf cfg ini tmp bak service
  socket timer target mount slice scope alpha beta rc canary latest length value prototype mp woff ttf`.split(/\s+/),
);
const URL_USER =
  /(?:\b(?:https?|s?ftps?|ssh|git|wss?|rsync|postgres(?:ql)?|mysql|rediss?|amqps?|mongodb|srv|smtps?|ldaps?|abfss?|wasbs?):\/\/|:\/\/[^\s/:@"]*:(?!\d+[?#,])[^\s/"]*)$/i;
// The command, then flags, their values and paths. Each word can be read in only one way, or the search would explode.
const REMOTE_LOGIN =
  /\b(?:ssh|scp|sftp|mosh|rsync|ssh-copy-id)(?: +(?:-\w+(?: +[^\s/.-][^\s/.]*)?|[^\s/.]*[/.]\S*))* +$/;
/** A Windows folder or account domain, whose backslash is not an escape. */
const WINDOWS_PREFIX = /(?:\b[A-Za-z]:\\[^"'\n]*|\\\\[^\s"']*|(?:^|[\s"'])(?:[A-Za-z]:|[A-Z][A-Z\d-]+))$/;
/** Matrix multiplication by a member, as in `x@self.weight`. */
const MEMBER_ACCESS = /^(?:self|this|cls|np|torch)\.(?!(?:com|org|net|edu|gov|[a-z]{2})(?:\.|$))/;
const MESSAGE_ID = /\b(?:message-id|in-reply-to|references|content-id)"?: *"?<$|\bcid:$/i;
const SSH_ALGORITHM = /^(?:openssh\.com|libssh\.org)$/;

/** With `thorough`, whatever is shaped like an address counts, even a login or the user in a URL. */
export function emailFinder(thorough: boolean): Finder {
  const findAround = (sign: string): Finder => {
    return (text, key, found) => {
      for (let at = text.indexOf(sign, 1); at > 0; at = text.indexOf(sign, at + 1)) {
        if (text.charCodeAt(at - 1) <= 32) continue;
        const domain = matchAt(DOMAIN, text, at + sign.length);
        const local = domain && matchAt(LOCAL, text, at)?.[1];
        if (!local) continue;
        const start = startOfLocalPart(text, at - local.length, at);
        const end = at + sign.length + domain[0].length;
        // A file can be named after an address, as in `desk@example.test.txt`.
        const named = thorough && /^[A-Za-z][^.]+\.[A-Za-z].*\./.test(domain[0]);
        if (start === at || !(named || isMailDomain(domain[0], domain[1] ?? ''))) continue;
        if (
          thorough ||
          isMailbox(text.slice(start, at), domain[0], textBefore(text, start, key), text.slice(end, end + 2))
        ) {
          found.push({ start, end, rule: 'email', placeholder: '[EMAIL]' });
        }
      }
    };
  };
  const [plain, encoded] = [findAround('@'), findAround('%40')];
  return (text, key, found) => {
    plain(text, key, found);
    encoded(text, key, found);
  };
}

/** Leaves out what only touches the address: a diff's sign, an ellipsis, the end of an escape such as `%3D` or `\n`. */
function startOfLocalPart(text: string, from: number, at: number): number {
  const local = text.slice(from, at);
  if (local.startsWith('"')) return from;
  const dots = local.lastIndexOf('..');
  let start = dots >= 0 ? from + dots + 2 : from;
  if (text[start - 1] === '%' && /^[0-7][0-9A-F]/i.test(text.slice(start, at))) start += 2;
  if (isEscapeLetter(text, start) && start + 1 < at) start++;
  while (start < at && '.+-'.includes(text.charAt(start))) start++;
  return start;
}

/** Whether this is the letter of an escape written out in source code, a log or JSON that was cut short. */
function isEscapeLetter(text: string, index: number): boolean {
  if (text[index - 1] !== '\\' || text[index - 2] === '\\' || !'nrt'.includes(text.charAt(index))) return false;
  return !WINDOWS_PREFIX.test(textBefore(text, index - 1, ''));
}

function isMailDomain(domain: string, ending: string): boolean {
  if (NOT_A_DOMAIN.has(ending.toLowerCase()) || /[a-z][A-Z]/.test(ending)) return false;
  return !/^(?:v?\d+\.(?:\d+|x)[.-]|\d(?:\.\d)?x\.)/.test(domain);
}

function isMailbox(local: string, domain: string, before: string, after: string): boolean {
  if (local === 'git' || MEMBER_ACCESS.test(domain) || (SSH_ALGORITHM.test(domain) && /[-\d]/.test(local)))
    return false;
  // A call, an scp path or a fediverse handle.
  if (/^(?:\(\)|:[/~]|_\w)/.test(after) || /(?:^|\s)@$/.test(before)) return false;
  return !URL_USER.test(before) && !REMOTE_LOGIN.test(before) && !MESSAGE_ID.test(before);
}
