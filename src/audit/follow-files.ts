import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readChunk } from './segment-chunk.js';
import { type LineBatch, type LineOptions, MAX_LINE_BYTES, RECENT_LINES } from './source.js';
import type { TextLine } from './text-lines.js';

/** Polling works on every file system, including the shared ones that send no notifications. */
const POLL_MS = 200;

function linesOf(bytes: Buffer): TextLine[] {
  const texts = bytes.toString().split(/\r?\n/);
  return texts
    .map((text) => ({ text: text.replace(/^\uFEFF/, ''), number: 0, terminated: true, overlong: false }))
    .filter(({ text }) => text.trim() !== '');
}

/** Moves `offsets` past every file's whole lines, and returns the last few of the newest file. */
async function skipToEnd(paths: readonly string[], offsets: Map<string, number>): Promise<LineBatch | undefined> {
  let newest: { path: string; size: number; mtimeMs: number } | undefined;
  for (const path of paths) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) continue;
    offsets.set(path, stats.size);
    if (stats.mtimeMs >= (newest?.mtimeMs ?? 0)) newest = { path, size: stats.size, mtimeMs: stats.mtimeMs };
  }
  if (newest === undefined) return undefined;
  const start = Math.max(0, newest.size - MAX_LINE_BYTES);
  const { bytes } = await readChunk(newest.path, start, MAX_LINE_BYTES);
  offsets.set(newest.path, start + bytes.length);
  const whole = linesOf(bytes).slice(start > 0 ? 1 : 0);
  return { origin: newest.path, lines: whole.slice(-RECENT_LINES) };
}

/** The lines that are added to a changing set of files, until the signal is aborted. */
export async function* followFiles(list: () => Promise<string[]>, options: LineOptions): AsyncIterable<LineBatch> {
  let offsets = new Map<string, number>();
  const recent = options.follow === 'recent' ? await skipToEnd(await list(), offsets) : undefined;
  if (recent !== undefined) yield recent;
  while (!options.signal?.aborted) {
    const known = offsets;
    offsets = new Map();
    for (const path of await list()) {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile()) continue;
      let offset = known.get(path) ?? 0;
      if (offset > stats.size) offset = 0;
      while (offset < stats.size) {
        const { bytes, overlong } = await readChunk(path, offset, MAX_LINE_BYTES);
        if (bytes.length === 0 && !overlong) break;
        offset += overlong ? MAX_LINE_BYTES : bytes.length;
        yield {
          origin: path,
          lines: overlong ? [{ text: '', number: 0, terminated: true, overlong }] : linesOf(bytes),
        };
      }
      offsets.set(path, offset);
    }
    await sleep(POLL_MS, undefined, { signal: options.signal }).catch(() => {});
  }
}
