import { renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Cursor, writeCursor } from '../cursor.js';
import { cursorPath, listStreams, segmentPath, sourceOf } from '../folder.js';
import { MAX_EVENT_BYTES, NEWLINE } from '../format.js';
import { readChunk } from '../segment-chunk.js';

const [OPEN_BRACE, CLOSE_BRACE] = Buffer.from('{}');

export interface Batch {
  lines: Buffer[];
  /** Lines that our writer cannot have made, and that are passed over so that they cannot hold up the rest. */
  damaged: number;
  bytes: number;
}

function batchOf(chunk: Buffer, maxBytes: number): Batch {
  const batch: Batch = { lines: [], damaged: 0, bytes: 0 };
  while (batch.bytes < chunk.length) {
    const end = chunk.indexOf(NEWLINE, batch.bytes);
    if (end > maxBytes && batch.bytes > 0) break;
    const line = chunk.subarray(batch.bytes, end);
    if (line.length <= MAX_EVENT_BYTES && line[0] === OPEN_BRACE && line.at(-1) === CLOSE_BRACE) batch.lines.push(line);
    else if (line.length > 0) batch.damaged++;
    batch.bytes = end + 1;
  }
  return batch;
}

/** One stream on its way to one destination. */
export class Shipment {
  readonly source: string;
  /** How much of the stream has been acknowledged since this object was made. */
  shippedBytes = 0;
  /** When the oldest event that is known to be waiting was written. */
  waitingSinceMs: number | undefined;

  constructor(
    readonly base: string,
    private readonly destination: string,
    public cursor: Cursor,
    /** A cursor file stops pruning, so a stream with none gets one only when the destination has taken a batch. */
    private hasCursorFile: boolean,
    /** The stream's segments. Asked before each read, so a later segment means that the one being read is whole. */
    private readonly segments: (current: number) => readonly number[],
  ) {
    this.source = sourceOf(base);
  }

  static segmentsOnDisk(base: string): number[] {
    return listStreams(dirname(base)).find((stream) => stream.base === base)?.segments ?? [];
  }

  /** The next lines, or undefined when there are none yet. */
  async next(maxBytes: number): Promise<Batch | undefined> {
    for (;;) {
      const { segment, offset } = this.cursor;
      const following = this.segments(segment).find((first) => first > segment);
      const length = Math.max(maxBytes, MAX_EVENT_BYTES + 1);
      const { bytes, overlong } = await readChunk(segmentPath(this.base, segment), offset, length);
      if (overlong) return { lines: [], damaged: 1, bytes: length };
      if (bytes.length > 0) {
        const time = /"time":"([^"]+)"/.exec(bytes.toString('latin1', 0, 512))?.[1];
        this.waitingSinceMs = Date.parse(time ?? '') || Date.now();
        return batchOf(bytes, maxBytes);
      }
      if (following === undefined) return (this.waitingSinceMs = undefined);
      this.cursor = { ...this.cursor, segment: following, offset: 0 };
      this.save();
    }
  }

  acknowledge({ bytes }: Batch, partition: number | undefined): void {
    this.cursor = { ...this.cursor, offset: this.cursor.offset + bytes, partition };
    this.shippedBytes += bytes;
    this.hasCursorFile = true;
    this.save();
  }

  /** Also serves as the heartbeat of a claim. */
  save(): void {
    try {
      if (this.hasCursorFile) writeCursor(this.base, this.destination, this.cursor);
    } catch {
      // A cursor that lags costs only duplicates.
    }
  }

  /** For a stream that has ended and is all in Kafka. */
  finish(): void {
    try {
      renameSync(cursorPath(this.base, this.destination), cursorPath(this.base, this.destination, 'shipped'));
    } catch {
      // Another process finished it, or will.
    }
  }
}
