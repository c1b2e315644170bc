import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import { BoundedMap } from '../../protocol/bounded-map.js';
import { ConfigError } from '../../protocol/errors.js';
import { keyIdOf, signedBytes } from '../format.js';
import type { StoredEvent } from '../parse-event.js';

type Key = { key: KeyObject; id: string; der: string };

function parseKey(input: Parameters<typeof createPublicKey>[0]): Key | undefined {
  try {
    const key = createPublicKey(input);
    const der = key.export({ type: 'spki', format: 'der' });
    return key.asymmetricKeyType === 'ed25519' ? { key, id: keyIdOf(der), der: der.toString('base64') } : undefined;
  } catch {
    return undefined;
  }
}

export function isPublicKey(pem: string): boolean {
  return parseKey(pem) !== undefined;
}

/** Gives a function that says what is wrong with a signed event, if anything. With no `pems`, any signer will do. */
export function createSignatureCheck(pems: readonly string[]): (event: StoredEvent) => string | undefined {
  const trusted = new Set(
    pems.map((pem, index) => {
      const parsed = parseKey(pem);
      if (parsed === undefined) throw new ConfigError('is not an Ed25519 public key in PEM', ['keys', index]);
      return parsed.der;
    }),
  );
  const embedded = new BoundedMap<string, Key>(1024);

  return ({ source, sequence, prevhash = '', data: { kind, keyId, publicKey, signature } }) => {
    if (typeof publicKey !== 'string' || typeof signature !== 'string') return 'it has no key or no signature';
    const key =
      embedded.get(publicKey) ?? parseKey({ key: Buffer.from(publicKey, 'base64'), format: 'der', type: 'spki' });
    if (key?.der !== publicKey || key.id !== keyId) return 'its key is damaged';
    embedded.set(publicKey, key);
    const bytes = Buffer.from(signature, 'base64');
    const message = signedBytes(String(kind), source, sequence, prevhash);
    const good = bytes.toString('base64') === signature && verify(null, message, key.key, bytes);
    if (!good) return 'its signature does not match';
    return trusted.size === 0 || trusted.has(key.der)
      ? undefined
      : `it is signed by key ${key.id}, which is not trusted`;
  };
}
