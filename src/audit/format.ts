// The byte-level rules of format 1, shared by the writer and the verifier.
import { hash } from 'node:crypto';

export const EventType = {
  decision: 'sightline.decision.v1',
  shadow: 'sightline.shadow.v1',
  refusal: 'sightline.refusal.v1',
  policy: 'sightline.policy.v1',
  stream: 'sightline.stream.v1',
} as const;

/** The size that CloudEvents requires every intermediary to carry. */
export const MAX_EVENT_BYTES = 64 * 1024;
export const NEWLINE = 0x0a;

/** An event without the attributes that its stream adds. */
export interface Draft {
  type: string;
  /** JSON members, each with a leading comma, ending in `data`. */
  members: string;
}

export function draftOf(type: string, data: object): Draft {
  return { type, members: `,"data":${JSON.stringify(data)}` };
}

export function sha256(bytes: string | Buffer): string {
  return hash('sha256', bytes);
}

export function padSequence(sequence: number): string {
  return String(sequence).padStart(20, '0');
}

export function signedBytes(kind: string, source: string, sequence: string, prevhash: string): Buffer {
  return Buffer.from(`sightline.v1\n${kind}\n${source}\n${sequence}\n${prevhash}`);
}

export function keyIdOf(publicKeyDer: Buffer): string {
  return sha256(publicKeyDer).slice(0, 16);
}
