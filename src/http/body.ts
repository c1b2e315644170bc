import type { Readable } from 'node:stream';
import { KEPT_BYTES, tailOf } from '../wire/frame-buffer.js';
import { withoutBom } from '../wire/lines.js';
import type { Frame } from '../wire/message.js';

export type Body =
  | { kind: 'whole'; bytes: Buffer }
  /** Its first and last few KB, in which to look for an id. `tail` is empty when we gave up before the end. */
  | { kind: 'oversized'; head: Buffer; tail: Buffer }
  /** The caller left. */
  | { kind: 'aborted' };

/** How far past the limit we read and discard, so that the caller finishes sending and can hear the refusal. */
const DISCARD_BYTES = 256 * 1024 * 1024;
/** How long the refusal waits for the tail. */
const TAIL_WAIT_MS = 2000;
const EMPTY = Buffer.alloc(0);

/** Reads a request's body, holding at most `limit` bytes of it. Never rejects. */
export function readBody(request: Readable, limit: number): Promise<Body> {
  return new Promise((resolve) => {
    if (request.destroyed) return resolve({ kind: 'aborted' });
    let chunks: Buffer[] = [];
    let size = 0;
    let head: Buffer | undefined;
    let patience: NodeJS.Timeout | undefined;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= limit) return;
      if (!head || head.length < KEPT_BYTES) {
        head = Buffer.concat(head ? [head, chunk] : chunks, Math.min(size, KEPT_BYTES));
      }
      chunks = [tailOf(chunks)];
      if (size > limit + DISCARD_BYTES) request.pause();
      patience ??= setTimeout(() => resolve({ kind: 'oversized', head: head ?? EMPTY, tail: EMPTY }), TAIL_WAIT_MS);
    });
    request.on('end', () => {
      const bytes = chunks.length > 1 ? Buffer.concat(chunks, size) : (chunks[0] ?? EMPTY);
      chunks = [];
      resolve(head ? { kind: 'oversized', head, tail: bytes } : { kind: 'whole', bytes });
    });
    const abort = (): void => {
      clearTimeout(patience);
      resolve({ kind: 'aborted' });
    };
    request.on('error', abort).on('close', abort);
  });
}

export function frameOf(body: Exclude<Body, { kind: 'aborted' }>): Frame {
  return body.kind === 'whole' ? withoutBom(body.bytes) : { head: body.head.toString(), tail: body.tail.toString() };
}
