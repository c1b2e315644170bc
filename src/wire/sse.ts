import { FrameBuffer } from './frame-buffer.js';
import { onOneLine, withoutBom, type ChunkReader } from './lines.js';
import type { Oversized } from './message.js';

const [LINE_FEED, CARRIAGE_RETURN, COLON, SPACE] = [0x0a, 0x0d, 0x3a, 0x20];
const NEWLINE = Buffer.from('\n');
const LONGEST_FIELD = 4096;

export interface SseFields {
  event?: string;
  id?: string;
  retry?: string;
}

export interface SseEvent extends SseFields {
  /** Absent when the event has no `data` line. */
  data?: Buffer | Oversized;
}

export interface SseHandlers {
  onEvent(event: SseEvent): void;
  onComment?(text: string): void;
}

/**
 * Parses Server-Sent Events from bytes, in linear time, for any line ending and any chunking. An event whose data
 * passes `limit` keeps only its two ends, and the events after it are read as usual.
 */
export function createSseParser(limit: number, handlers: SseHandlers): ChunkReader {
  const line = new FrameBuffer(limit + 'data: '.length);
  const data = new FrameBuffer(limit);
  let event: SseEvent | undefined;
  let oversized: Oversized | undefined;
  let hasData = false;
  let afterReturn = false;
  let atStart = true;

  const dispatch = (): void => {
    const [finished, collected] = [event, data.take()];
    if (finished && hasData) finished.data = oversized ?? collected;
    [event, oversized, hasData] = [undefined, undefined, false];
    if (finished) handlers.onEvent(finished);
  };
  const readField = (bytes: Buffer): void => {
    const colon = bytes.indexOf(COLON);
    if (colon === 0) return handlers.onComment?.(bytes.toString('utf8', 1, LONGEST_FIELD));
    const name = bytes.toString('latin1', 0, Math.min(colon < 0 ? bytes.length : colon, 8));
    const value = bytes.subarray(colon < 0 ? bytes.length : colon + (bytes[colon + 1] === SPACE ? 2 : 1));
    if (name === 'data') {
      event ??= {};
      if (hasData) data.add(NEWLINE);
      data.add(value);
      hasData = true;
    } else if ((name === 'event' || name === 'id' || name === 'retry') && value.length <= LONGEST_FIELD) {
      (event ??= {})[name] = value.toString();
    }
  };
  const endLine = (): void => {
    const taken = line.take();
    if (Buffer.isBuffer(taken)) {
      const bytes = atStart ? withoutBom(taken) : taken;
      if (bytes.length === 0) dispatch();
      else readField(bytes);
    } else if (taken.head.startsWith('data:')) {
      [event, oversized, hasData] = [event ?? {}, { head: taken.head.slice('data:'.length), tail: taken.tail }, true];
    }
    atStart = false;
  };

  return {
    push(chunk) {
      if (chunk.length === 0) return;
      let start = afterReturn && chunk[0] === LINE_FEED ? 1 : 0;
      let [feed, carriage] = [chunk.indexOf(LINE_FEED, start), chunk.indexOf(CARRIAGE_RETURN, start)];
      while (feed >= 0 || carriage >= 0) {
        const end = carriage < 0 || (feed >= 0 && feed < carriage) ? feed : carriage;
        line.add(chunk.subarray(start, end));
        endLine();
        start = end === carriage && feed === end + 1 ? end + 2 : end + 1;
        if (feed >= 0 && feed < start) feed = chunk.indexOf(LINE_FEED, start);
        if (carriage >= 0 && carriage < start) carriage = chunk.indexOf(CARRIAGE_RETURN, start);
      }
      line.add(chunk.subarray(start));
      afterReturn = chunk.at(-1) === CARRIAGE_RETURN;
    },
    // An event that the stream ends in the middle of is discarded, as the standard says.
    end() {},
  };
}

/** One event as text. `data` is JSON, or empty. */
export function formatSseEvent({ event, id, retry }: SseFields, data?: string): string {
  let text = '';
  if (event !== undefined) text += `event: ${event}\n`;
  if (id !== undefined) text += `id: ${id}\n`;
  if (retry !== undefined) text += `retry: ${retry}\n`;
  return data === undefined ? `${text}\n` : `${text}data: ${onOneLine(data)}\n\n`;
}
