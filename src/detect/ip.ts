import { isIPv4, isIPv6 } from 'node:net';
import { matchAt, textBefore, toWords, type Finder } from './match.js';

const V4 = /\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}/g;
const V4_START = /(?<![\w.]|[A-Za-z]-|[=<>~]=|[\^~])|(?<=[A-Za-z]{2}\.|\\[nrt])/y;
const V4_END = /(?!\w|\.\d|[-+][A-Za-z]|\.(?:jar|zip|tar|tgz|dll|exe|nupkg|gem|whl|msi)\b)/y;
const NOT_AN_ADDRESS =
  /(?:version|\bver|\bv|release|build|firmware|\brev|revision|section|clause|chapter|paragraph|§|\boid|upgraded? to|updated? to)["'\s:=.(>]{0,5}$|(?:^|[\s("])[A-Za-z][\w-]*\/$/i;
const SMALL = /^(?!10\.)[12]?\d(?:\.\d\d?){3}$/;
const NUMBERING = /\b(?:sec|sections?|rfc ?\d+|ecma|spec|versions?|semver|changelog)\b|#sec|@\d+\.\d+\S* \S+@$/i;
const NETWORKING =
  /\b(?:ips?|ipv4|addr|address|dns|host|server|nameservers?|resolvers?|client|peer|remote|gateway|proxy|inet|ping|dig|curl|ssh|route|src|dst|source|via|allow|deny|block|connect|reach|traffic|request|login|forwarded|upstream)/;
const V6_MIDDLE = /:[0-9A-Fa-f]{0,4}:/g;
const V6_HEAD = /(?<=(?<!\w)([0-9A-Fa-f]{0,4}))/y;
const V6_TAIL = /[0-9A-Fa-f:]{2,40}(?:\.\d{1,3}){0,3}/y;

/** Loopback, unspecified and netmask addresses identify nobody, and are left alone. */
export const findIps: Finder = (text, key, found) => {
  for (let match, position = 0; (match = matchAt(V4, text, position));) {
    const start = match.index;
    position = start + match[0].length;
    if (!isIPv4(match[0]) || /^(?:0|127|255)\.|^\d\.\d+\.0\.0$/.test(match[0])) continue;
    if (!matchAt(V4_START, text, start) || !matchAt(V4_END, text, position)) continue;
    const before = textBefore(text, start, key);
    if (NOT_AN_ADDRESS.test(before)) continue;
    if (SMALL.test(match[0]) && isNumbering(match[0], before, text.slice(position, position + 40))) continue;
    found.push({ start, end: position, rule: 'ip', placeholder: '[IP]' });
  }
  for (let match, position = 0; (match = matchAt(V6_MIDDLE, text, position));) {
    const head = matchAt(V6_HEAD, text, match.index)?.[1];
    const tail = matchAt(V6_TAIL, text, match.index)?.[0] ?? ':';
    // After a word, as in `addr:2001:db8::1`, the first colon is punctuation.
    const start = head === undefined ? match.index + 1 : match.index - head.length;
    position = match.index + tail.length;
    const address = text.slice(start, position).replace(/([^:]):$/, '$1');
    if (/\w/.test(text.charAt(position)) || !isIPv6(address)) continue;
    // Assigned ranges only: `a::b` is a scope in C++, and eight pairs are a hardware address.
    if (/^(?:[23][0-9a-f]{3}:|f[cde][0-9a-f]{2}:|64:ff9b:|::ffff:)/i.test(address) && /:[0-9a-f]/i.test(address)) {
      found.push({ start, end: start + address.length, rule: 'ip', placeholder: '[IP]' });
    }
  }
};

/** Four small numbers after a name, as in "Rails 7.1.3.4", are a version or a section unless the talk is of networks. */
function isNumbering(written: string, before: string, after: string): boolean {
  if (NUMBERING.test(before) || after.startsWith('](')) return true;
  // The public resolvers: 8.8.4.4 and the like.
  if (/^(\d)\.\1\.(\d)\.\2$/.test(written)) return false;
  if (/^[:/]\d/.test(after) || NETWORKING.test(toWords(`${before} ${after}`))) return false;
  return /[A-Za-z][ -][(v]?$/.test(before);
}
