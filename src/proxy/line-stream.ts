import type { Readable, Writable } from 'node:stream';
import type { Incoming } from '../boundary/boundary.js';
import type { Limits } from '../protocol/settings.js';
import { createLineSplitter, onOneLine } from '../wire/lines.js';
import { parseMessage, type Frame } from '../wire/message.js';
import { congestionOf, throttle, type Congestion } from './flow.js';

const BATCH_CHARACTERS = 64 * 1024;

/** Writes messages as lines. Those of one turn of the event loop share a system call. */
export class LineWriter {
  private batch = '';

  constructor(private readonly stream: Writable) {}

  write(text: string): void {
    if (this.batch === '') setImmediate(this.flush);
    this.batch += `${onOneLine(text)}\n`;
    if (this.batch.length > BATCH_CHARACTERS) this.flush();
  }

  readonly flush = (): void => {
    if (this.batch !== '' && this.stream.writable) this.stream.write(this.batch);
    this.batch = '';
  };

  congestion(): Congestion {
    return congestionOf(this.stream);
  }
}

export interface LineHandlers {
  onMessage(message: Incoming, frame: Frame): void;
  congestion: () => Congestion;
}

/** Resolves when the stream has ended. */
export function readLines(stream: Readable, limits: Limits, handlers: LineHandlers): Promise<void> {
  const splitter = createLineSplitter(limits.messageSize, (line) =>
    handlers.onMessage(parseMessage(line, limits.depth), line),
  );
  stream.on('data', (chunk: Buffer) => {
    splitter.push(chunk);
    throttle(stream, handlers.congestion);
  });
  return new Promise((resolve) => {
    const end = (): void => {
      splitter.end();
      resolve();
    };
    stream.once('end', end).once('close', end).on('error', end);
  });
}
