import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { ConfigError } from '../../protocol/errors.js';
import { isArray, isObject, member } from '../../protocol/json.js';
import { codeOf } from '../system-error.js';

/** A stream's last signed event, as a verification saw it. */
export interface Head {
  source: string;
  service: string;
  sequence: number;
  /** Of that event's bytes. */
  hash: string;
  keyId: string;
  /** Where it was in Kafka, which later tells retention from removal. */
  kafka?: { topic: string; partition: number; offset: number };
}

function isHead(head: unknown): head is Head {
  if (!isObject(head) || !Number.isSafeInteger(head.sequence)) return false;
  const { source, service, hash, keyId, kafka } = head;
  const placed = kafka === undefined || (isObject(kafka) && [kafka.partition, kafka.offset].every(Number.isInteger));
  return placed && [source, service, hash, keyId].every((text) => typeof text === 'string');
}

export function readHeads(path: string): Head[] {
  let file: unknown;
  try {
    const bytes = readFileSync(path);
    file = JSON.parse(new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw new ConfigError(`cannot read ${path} (${codeOf(error)})`);
  }
  const heads = member(file, 'heads');
  if (member(file, 'format') === 1 && isArray(heads) && heads.every(isHead)) return [...heads];
  throw new ConfigError(`${path} is not a file that --save-heads wrote`);
}

/** The old file stays whole until the new one is. */
export function writeHeads(path: string, heads: readonly Head[]): void {
  const scratch = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(scratch, `${JSON.stringify({ format: 1, heads }, null, 2)}\n`, { flush: true });
    renameSync(scratch, path);
  } catch (error) {
    if (codeOf(error) !== 'ENOTDIR') rmSync(scratch, { force: true });
    throw new ConfigError(`cannot write ${path} (${codeOf(error)})`);
  }
}
