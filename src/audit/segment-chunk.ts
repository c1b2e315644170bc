import { closeSync, fstatSync, openSync, read } from 'node:fs';
import { promisify } from 'node:util';
import { NEWLINE } from './format.js';
import { unlessMissing } from './system-error.js';

const readAt = promisify(read);

export interface Chunk {
  /** Whole lines, with their newlines. */
  bytes: Buffer;
  /** The chunk was full and held no newline. */
  overlong: boolean;
}

/** The whole lines in the `length` bytes at `offset`. A torn or half-written line is left for later. */
export async function readChunk(path: string, offset: number, length: number): Promise<Chunk> {
  const fd = unlessMissing(() => openSync(path, 'r'));
  if (fd === undefined) return { bytes: Buffer.alloc(0), overlong: false };
  try {
    const wanted = Math.max(0, Math.min(length, fstatSync(fd).size - offset));
    const { buffer, bytesRead } = await readAt(fd, Buffer.allocUnsafe(wanted), 0, wanted, offset);
    const end = buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1;
    return { bytes: buffer.subarray(0, end), overlong: end === 0 && bytesRead === length };
  } finally {
    closeSync(fd);
  }
}
