import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomBytes } from 'node:crypto';
import { copyFileSync, constants, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';
import type { AuditSettings } from '../protocol/settings.js';
import { defaultKeyFolder } from './settings.js';
import { codeOf, unlessMissing } from './system-error.js';

const SIGNING_FILE = 'audit-signing.pem';
const PUBLIC_FILE = 'audit-signing.pub.pem';
const DIGEST_FILE = 'audit-digest.key';

export interface Keys {
  signing: KeyObject;
  digest: string;
}

/** Of several processes that race to make a key, one wins and all use its key. */
function readOrCreate(name: string, create: () => string): string {
  const path = join(defaultKeyFolder(), name);
  if (!existsSync(path)) {
    mkdirSync(defaultKeyFolder(), { recursive: true, mode: 0o700 });
    const scratch = `${path}.${randomBytes(8).toString('hex')}`;
    try {
      writeFileSync(scratch, create(), { mode: 0o600, flush: true });
      publish(scratch, path);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    } finally {
      rmSync(scratch, { force: true });
    }
  }
  return readFileSync(path, 'utf8');
}

function publish(scratch: string, path: string): void {
  try {
    linkSync(scratch, path);
  } catch {
    // Some file systems have no hard links. This fails too if the key exists.
    copyFileSync(scratch, path, constants.COPYFILE_EXCL);
  }
}

function newSigningKey(): string {
  return generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

function newDigestKey(): string {
  return `${randomBytes(32).toString('hex')}\n`;
}

function parseSigningKey(pem: string, path: string): KeyObject {
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType === 'ed25519') return key;
  } catch {
    // Reported below.
  }
  const advice = 'make one with: openssl genpkey -algorithm ed25519';
  throw new ConfigError(`${path} is not an unencrypted Ed25519 private key in PEM; ${advice}`, ['signingKey']);
}

export function readPem(path: string, ...key: string[]): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new ConfigError(`cannot read ${path} (${codeOf(error)})`, key);
  }
}

export function loadKeys({ signingKey, digestKey, strict }: AuditSettings, logger: Logger): Keys {
  const kept = (name: string, create: () => string, setting: string): string => {
    try {
      return readOrCreate(name, create);
    } catch (error) {
      const problem = `cannot keep a key in ${defaultKeyFolder()} (${codeOf(error)})`;
      if (strict) throw new ConfigError(`must be set: ${problem}`, [setting]);
      logger.warn({ setting: `audit.${setting}` }, `${problem}; using one that ends with this process`);
      return create();
    }
  };
  const defaultSigningKey = (): KeyObject => {
    const pem = kept(SIGNING_FILE, newSigningKey, 'signingKey');
    const key = parseSigningKey(pem, join(defaultKeyFolder(), SIGNING_FILE));
    kept(PUBLIC_FILE, () => createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString(), 'signingKey');
    return key;
  };
  const digest = digestKey ?? kept(DIGEST_FILE, newDigestKey, 'digestKey').trim();
  if (typeof digest !== 'string' || digest === '') {
    const subject = digestKey === undefined ? `${join(defaultKeyFolder(), DIGEST_FILE)} ` : '';
    throw new ConfigError(`${subject}must not be empty`, ['digestKey']);
  }
  const signing =
    signingKey === undefined ? defaultSigningKey() : parseSigningKey(readPem(signingKey, 'signingKey'), signingKey);
  return { signing, digest };
}

/** The digest key that a writer with these settings would use, if there is one yet. */
export function findDigestKey({ digestKey }: AuditSettings): string | undefined {
  return digestKey ?? unlessMissing(() => readFileSync(join(defaultKeyFolder(), DIGEST_FILE), 'utf8'))?.trim();
}
