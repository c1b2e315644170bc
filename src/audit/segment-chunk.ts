import { open } from 'node:fs/promises';
import { NEWLINE } from './format.js';
import { codeOf } from './system-error.js';

export interface Chunk {
  /** Whole lines, with their newlines. */
  bytes: Buffer;
  /** The chunk was full and held no newline. */
  overlong: boolean;
}

/** The whole lines in the `length` bytes at `offset`. A torn or half-written line is left for later. */
export async function readChunk(path: string, offset: number, length: number): Promise<Chunk> {
  const file = await open(path).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (!file) return { bytes: Buffer.alloc(0), overlong: false };
  try {
    const wanted = Math.max(0, Math.min(length, (await file.stat()).size - offset));
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(wanted), 0, wanted, offset);
    const end = buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1;
    return { bytes: buffer.subarray(0, end), overlong: end === 0 && bytesRead === length };
  } finally {
    await file.close();
  }
}
