// The stored lines of any source, as they are: duplicates, damage and all.
import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ConfigError, underKey } from '../protocol/errors.js';
import { followFiles } from './follow-files.js';
import { resolveKafka } from './kafka/target.js';
import { type EventSource, type LineBatch, type LineOptions, MAX_LINE_BYTES } from './source.js';
import { codeOf } from './system-error.js';
import { readLines } from './text-lines.js';

function cannotRead(path: string, error: unknown): ConfigError {
  const reasons: Record<string, string> = {
    ENOENT: 'it does not exist',
    ENOTDIR: 'it is not a folder',
    EISDIR: 'it is a folder, not a file',
    EACCES: 'permission denied',
    Z_BUF_ERROR: 'its gzip data is cut short',
    Z_DATA_ERROR: 'its gzip data is damaged',
  };
  return new ConfigError(`cannot read ${path}: ${reasons[codeOf(error)] ?? codeOf(error)}`);
}

/** Segment names sort by stream, oldest first, and then by sequence. */
async function segmentsIn(dir: string): Promise<string[]> {
  const names = await readdir(dir).catch((error: unknown) => Promise.reject(cannotRead(dir, error)));
  const segments = names.filter((name) => /^[^.].*\.jsonl(\.gz)?$/.test(name));
  return segments.sort().map((name) => join(dir, name));
}

async function* readFile(path: string): AsyncIterable<LineBatch> {
  try {
    for await (const lines of readLines(path, { maxLineBytes: MAX_LINE_BYTES })) yield { origin: path, lines };
  } catch (error) {
    throw cannotRead(path, error);
  }
}

async function* readFolder(dir: string): AsyncIterable<LineBatch> {
  const progress = new Map<string, { size: number; line: number }>();
  // A segment that is pruned under us is on record in an event that we may have read past, so look again.
  for (let pass = 0, vanished = true; vanished && pass < 4; pass++) {
    vanished = false;
    for (const path of await segmentsIn(dir)) {
      const stats = statSync(path, { throwIfNoEntry: false });
      vanished ||= stats === undefined;
      const { size, line: done = 0 } = progress.get(path) ?? {};
      if (!stats?.isFile() || stats.size === size) continue;
      const now = { size: stats.size, line: done };
      progress.set(path, now);
      try {
        for await (const all of readLines(path, { maxLineBytes: MAX_LINE_BYTES })) {
          const lines = done === 0 ? all : all.filter(({ number }) => number > done);
          now.line = lines.findLast(({ terminated }) => terminated)?.number ?? now.line;
          yield { origin: path, lines };
        }
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') throw cannotRead(path, error);
        vanished = true;
      }
    }
  }
}

async function open(source: EventSource, options: LineOptions): Promise<AsyncIterable<LineBatch>> {
  if ('kafka' in source) {
    const target = underKey(['kafka'], () => resolveKafka(source.kafka));
    const { readTopic } = await import('./kafka/consumer.js');
    return readTopic(target, options);
  }
  if (options.groupId !== undefined) throw new ConfigError('needs a Kafka source', ['groupId']);
  if ('dir' in source) {
    return options.follow ? followFiles(() => segmentsIn(source.dir), options) : readFolder(source.dir);
  }
  const { file } = source;
  const grows = options.follow && file !== '-' && statSync(file, { throwIfNoEntry: false })?.isFile();
  return grows ? followFiles(() => Promise.resolve([file]), options) : readFile(file);
}

export async function* storedLines(source: EventSource, options: LineOptions = {}): AsyncIterable<LineBatch> {
  for await (const batch of await open(source, options)) {
    if (options.signal?.aborted) return;
    yield batch;
  }
}
