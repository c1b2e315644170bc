import { matchAt, type Finder } from './match.js';

// The first choice is the flags of England, Scotland and Wales, the only honest use of tag characters.
const INVISIBLE =
  /(\u{1f3f4}\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f})|[\u{e0000}-\u{e007f}\p{Bidi_Control}]{1,1024}/gu;
const ANY = /[\udb40\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/;

/** Unicode tag and bidirectional control characters, which a model reads and a person does not see. */
export const findInvisible: Finder = (text, _key, found) => {
  if (!ANY.test(text)) return;
  for (let match, position = 0; (match = matchAt(INVISIBLE, text, position));) {
    position = match.index + match[0].length;
    if (!match[1]) found.push({ start: match.index, end: position, rule: 'invisible', placeholder: '' });
  }
};
