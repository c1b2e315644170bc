// Writes recording format 1, which is permanent: see docs/rollout.md.
import { randomBytes } from 'node:crypto';
import { closeSync, fchmodSync, fstatSync, mkdirSync, openSync, readSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { ConfigError } from '../protocol/errors.js';
import type { Principal } from '../protocol/interceptor.js';
import type { Logger } from '../protocol/logger.js';

export const RECORDING_FORMAT = 1;
export const DEFAULT_RECORDING_SIZE = 256 * 1024 * 1024;

export const RECORDING_LINE_START = '{"recording":';

/** One JSON-RPC message as it arrived, before any chain. */
export interface RecordedMessage {
  /** Milliseconds since the epoch. */
  time: number;
  from: 'client' | 'server';
  /** Unique to one connection between a client and a server. */
  session?: string;
  /** The MCP session's id, as interceptors are told it. */
  sessionId?: string;
  principal?: Principal;
  /** What `enforcePercent` buckets the caller by. */
  cohort?: string;
  text: string;
}

/** What became of a message: the text that went on, before trace context was added, or who blocked it. */
export type MessageVerdict = { forwarded: string } | { blocked: true; by?: string };

export interface Recorder {
  /** Never throws. Call the result once the message's fate is known: it is the baseline that replay compares with. */
  record(message: RecordedMessage): (verdict: MessageVerdict) => void;
  close(): void;
}

export interface RecorderOptions {
  /** Of the whole file, in bytes. Only the verdicts of messages in flight may pass it. */
  maxSize?: number;
  logger: Logger;
}

/** Appends to `file`, which other processes may be appending to as well. Throws a `ConfigError` if it cannot. */
export function openRecorder(file: string, { maxSize = DEFAULT_RECORDING_SIZE, logger }: RecorderOptions): Recorder {
  const descriptor = openPrivately(file);
  const writer = randomBytes(6).toString('hex');
  let count = 0;
  let dropped = 0;
  let accepting = true;
  let closed = false;

  function stop(reason: string): void {
    if (accepting) logger.warn({ file, maxSize, reason }, 'recording stopped; traffic is not affected');
    accepting = false;
  }

  /** One write a line, so that lines of different processes never mix. */
  function append(fields: object, limit = Infinity): boolean {
    try {
      const line = Buffer.from(`${JSON.stringify({ recording: RECORDING_FORMAT, ...fields })}\n`);
      if (limit !== Infinity && fstatSync(descriptor).size + line.length > limit) stop('the file is full');
      else if (writeSync(descriptor, line) < line.length) stop('the disk is full');
      else return true;
    } catch (error) {
      stop((error as NodeJS.ErrnoException).code ?? 'the write failed');
    }
    return false;
  }

  return {
    record({ time, from, session = writer, sessionId, principal, cohort, text }) {
      const ref = `${writer}-${++count}`;
      const message = { kind: 'message', ref, time: new Date(time), from, session, sessionId, principal, cohort, text };
      // After the first drop nothing more is kept: a recording with holes would pair the wrong messages.
      if (!accepting || !append(message, maxSize)) {
        dropped++;
        return () => {};
      }
      return (verdict) => {
        if (!closed) append({ kind: 'verdict', ref, ...describe(verdict, text) });
      };
    },
    close() {
      if (closed) return;
      closed = true;
      accepting = false;
      if (dropped > 0) {
        append({ kind: 'dropped', time: new Date(), messages: dropped });
        logger.warn({ file, dropped }, 'messages were left out of the recording');
      }
      closeSync(descriptor);
    },
  };
}

function describe(verdict: MessageVerdict, received: string): object {
  if ('blocked' in verdict) return { verdict: 'blocked', by: verdict.by };
  return verdict.forwarded === received ? { verdict: 'allowed' } : { verdict: 'changed', text: verdict.forwarded };
}

function openPrivately(file: string): number {
  let descriptor: number | undefined;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    descriptor = openSync(file, 'a+', 0o600);
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (!RECORDING_LINE_START.startsWith(readText(descriptor, 0, RECORDING_LINE_START.length))) {
      throw new Error('it holds something other than a recording');
    }
    fchmodSync(descriptor, 0o600);
    // A process that was killed may have left half a line.
    if (stats.size > 0 && readText(descriptor, stats.size - 1, 1) !== '\n') writeSync(descriptor, '\n');
    return descriptor;
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    throw new ConfigError(`cannot record to ${file}: ${(error as Error).message}`);
  }
}

function readText(descriptor: number, position: number, length: number): string {
  const buffer = Buffer.alloc(length);
  return buffer.toString('latin1', 0, readSync(descriptor, buffer, 0, length, position));
}
