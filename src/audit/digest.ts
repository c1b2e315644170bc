import { createHmac, hash } from 'node:crypto';

const BLOCK_BYTES = 64;
const HASH_BYTES = 32;
const SHORT_CHARACTERS = 8192;
const PIECE_CHARACTERS = 16_384;

/** HMAC-SHA-256 in hex. Making an `Hmac` object costs more than hashing a short text, so those take RFC 2104's two hashes. */
export function createDigest(secret: string): (text: string) => string {
  const given = Buffer.from(secret);
  const key = Buffer.concat([given.length > BLOCK_BYTES ? hash('sha256', given, 'buffer') : given], BLOCK_BYTES);
  const inner = Buffer.concat([key.map((byte) => byte ^ 0x36)], BLOCK_BYTES + 3 * SHORT_CHARACTERS);
  const outer = Buffer.concat([key.map((byte) => byte ^ 0x5c)], BLOCK_BYTES + HASH_BYTES);
  return (text) => {
    if (text.length > SHORT_CHARACTERS) return digestInPieces(key, text);
    outer.write(
      hash('sha256', inner.subarray(0, BLOCK_BYTES + inner.write(text, BLOCK_BYTES)), 'binary'),
      BLOCK_BYTES,
      'binary',
    );
    return hash('sha256', outer);
  };
}

/** Encoding a long text in one piece would take fresh memory for all of it, only to throw that away. */
function digestInPieces(key: Buffer, text: string): string {
  const hmac = createHmac('sha256', key);
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_CHARACTERS;
    // A piece must not end between the halves of a surrogate pair.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    hmac.update(text.slice(start, end));
  }
  return hmac.digest('hex');
}
