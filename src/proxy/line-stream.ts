import type { Readable, Writable } from 'node:stream';
import type { Incoming } from '../boundary/boundary.js';
import type { Limits } from '../protocol/settings.js';
import { createLineSplitter, onOneLine } from '../wire/lines.js';
import { parseMessage, type Frame } from '../wire/message.js';
import { congestionOf, throttle, type Congestion } from './flow.js';

const JOINED_CHARACTERS = 64 * 1024;

/** Writes messages as lines, at the end of this turn of the event loop and never sooner. Small ones share a system call. */
export class LineWriter {
  private readonly pieces: string[] = [];
  private piece = '';

  constructor(private readonly stream: Writable) {}

  write(text: string): void {
    if (this.piece === '') setImmediate(this.flush);
    const line = onOneLine(text);
    if (this.piece.length + line.length < JOINED_CHARACTERS) this.piece += `${line}\n`;
    else {
      // Joining would copy a large message once more.
      this.pieces.push(this.piece, line);
      this.piece = '\n';
    }
  }

  readonly flush = (): void => {
    const pieces = [...this.pieces.splice(0), this.piece];
    this.piece = '';
    if (!this.stream.writable) return;
    for (const piece of pieces) if (piece !== '') this.stream.write(piece);
  };

  congestion(): Congestion {
    return congestionOf(this.stream);
  }
}

export interface LineHandlers {
  onMessage(message: Incoming, frame: Frame): void;
  congestion: () => Congestion;
  /** Wraps the handling of each chunk's messages. */
  aroundChunk?: (work: () => void) => void;
}

/** Resolves when the stream has ended. */
export function readLines(stream: Readable, limits: Limits, handlers: LineHandlers): Promise<void> {
  const splitter = createLineSplitter(limits.messageSize, (line) =>
    handlers.onMessage(parseMessage(line, limits.depth), line),
  );
  stream.on('data', (chunk: Buffer) => {
    if (handlers.aroundChunk) handlers.aroundChunk(() => splitter.push(chunk));
    else splitter.push(chunk);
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
