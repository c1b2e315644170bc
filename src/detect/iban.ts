import { contextOf } from './label.js';
import { matchAt, type Finder } from './match.js';

/** Each country in the IBAN registry, with the length of its numbers. */
const LENGTHS = new Map(
  `AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 ES24
  FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32
  LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24
  RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30`
    .split(/\s+/)
    .map((entry) => [entry.slice(0, 2), Number(entry.slice(2))]),
);

const HEAD = /[A-Za-z]{2}\d\d[ \u00a0-]?[A-Za-z0-9]{3}/g;
const ALPHANUMERIC = /[A-Za-z0-9]/;

export const findIbans: Finder = (text, key, found) => {
  for (let head, position = 0; (head = matchAt(HEAD, text, position));) {
    const start = head.index;
    position = start + 4;
    if (
      ALPHANUMERIC.test(text.charAt(start - 1)) &&
      !/(?:IBAN|\\[nrt])$/.test(text.slice(Math.max(0, start - 4), start))
    )
      continue;
    const end = endOfIban(text, start);
    if (end === undefined) continue;
    // One hex string in 97 passes the checksum.
    if (/^[a-f0-9-]+$/.test(text.slice(start, end)) && contextOf(text, start, key).label !== 'iban') continue;
    found.push({ start, end, rule: 'iban', placeholder: '[IBAN]' });
    position = end;
  }
};

function endOfIban(text: string, start: number): number | undefined {
  const length = LENGTHS.get(text.slice(start, start + 2).toUpperCase());
  if (!length) return undefined;
  let compact = '';
  let end = start;
  while (compact.length < length) {
    if (/[ \u00a0-]/.test(text.charAt(end))) end++;
    if (!ALPHANUMERIC.test(text.charAt(end))) return undefined;
    compact += text.charAt(end++);
  }
  if (ALPHANUMERIC.test(text.charAt(end)) || compact.replace(/\D/g, '').length < 8) return undefined;
  let remainder = 0;
  for (const character of compact.slice(4) + compact.slice(0, 4)) {
    const value = parseInt(character, 36);
    remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
  }
  return remainder === 1 ? end : undefined;
}
