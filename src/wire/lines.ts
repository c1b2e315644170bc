import { FrameBuffer } from './frame-buffer.js';
import type { Oversized } from './message.js';

const [LINE_FEED, CARRIAGE_RETURN, SPACE] = [0x0a, 0x0d, 0x20];

export interface ChunkReader {
  push(chunk: Buffer): void;
  /** The stream has ended. */
  end(): void;
}

/** Splits a byte stream into lines, without their endings or a byte-order mark. Blank lines are passed over. */
export function createLineSplitter(limit: number, onLine: (line: Buffer | Oversized) => void): ChunkReader {
  const frame = new FrameBuffer(limit);
  const emit = (): void => {
    const line = frame.take();
    if (!Buffer.isBuffer(line)) return onLine(line);
    const bare = withoutBom(line.at(-1) === CARRIAGE_RETURN ? line.subarray(0, -1) : line);
    if (bare.some((byte) => byte > SPACE)) onLine(bare);
  };
  return {
    push(chunk) {
      let start = 0;
      for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
        frame.add(chunk.subarray(start, end));
        start = end + 1;
        emit();
      }
      if (start < chunk.length) frame.add(chunk.subarray(start));
    },
    end: emit,
  };
}

export function withoutBom(bytes: Buffer): Buffer {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}

/**
 * Valid JSON on one line. Line breaks can only be white space there, and one left in would let a reader that
 * splits on it see a second message.
 */
export function onOneLine(json: string): string {
  return json.includes('\n') || json.includes('\r') ? json.replace(/[\r\n]/g, ' ') : json;
}
