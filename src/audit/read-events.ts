import type { AuditEvent } from './events.js';
import { sha256 } from './format.js';
import { hasItsShape, parseEvent, type StoredEvent, typed } from './parse-event.js';
import { RecentHashes } from './recent-hashes.js';
import { SeenEvents } from './seen-events.js';
import { type EventSource, type ReadOptions, whereIs } from './source.js';
import { storedLines } from './stored-lines.js';
import type { TextLine } from './text-lines.js';

export interface ReadLine {
  event: StoredEvent;
  /** The event's stored bytes. */
  text: string;
}

const RECENT_EVENTS = 50_000;
const EVENT_START = '{"specversion":"1.0",';

/** What a crash leaves at the end of a file: the start of an event, or the zeros of a block that was never written. */
export function isTorn({ text, terminated, overlong }: TextLine): boolean {
  if (terminated || overlong) return false;
  const [start = ''] = text.split('\0', 1);
  return start.startsWith(EVENT_START) || EVENT_START.startsWith(start);
}

export function parseLine(line: TextLine): StoredEvent | string {
  return line.overlong ? 'far too long to be an event' : parseEvent(line.text);
}

function refuse(where: string, reason: string): never {
  throw new Error(`${where}: ${reason}`);
}

/** Events of every type with their bytes. With `keepVariants`, a repeat whose bytes differ is kept as evidence. */
export async function* readStored(
  source: EventSource,
  options: ReadOptions & { keepVariants?: boolean },
): AsyncIterable<ReadLine[]> {
  const { service, keepVariants, onProgress, onUnreadable = refuse } = options;
  const seen = new SeenEvents();
  const recent = new RecentHashes(RECENT_EVENTS);
  const isNew = ({ source, sequence }: StoredEvent, text: string): boolean => {
    if (!keepVariants) return seen.add(source, Number(sequence));
    const hash = sha256(text);
    const known = recent.has(hash);
    recent.add(hash);
    return !known;
  };
  let count = 0;
  for await (const batch of storedLines(source, options)) {
    const kept: ReadLine[] = [];
    for (const line of batch.lines) {
      const event = parseLine(line);
      if (typeof event === 'string') {
        // A segment may end in a torn line. An export that does has been cut short.
        if (!isTorn(line)) onUnreadable(whereIs(batch, line), event);
        else if ('file' in source) options.onUnreadable?.(whereIs(batch, line), 'cut short');
      } else if (!hasItsShape(event)) {
        onUnreadable(whereIs(batch, line), 'its data does not fit its type');
      } else if (service === undefined || event.service === service) {
        if (isNew(event, line.text)) kept.push({ event, text: line.text });
      }
    }
    count += batch.lines.length;
    onProgress?.(count);
    if (kept.length > 0) yield kept;
  }
}

/** As `readEvents`, many at a time, which is faster. */
export async function* readEventBatches(source: EventSource, options: ReadOptions = {}): AsyncIterable<AuditEvent[]> {
  for await (const lines of readStored(source, options)) {
    const events: AuditEvent[] = [];
    for (const { event } of lines) {
      const known = typed(event);
      if (known !== undefined) events.push(known);
    }
    yield events;
  }
}

/**
 * Each event once, in order within its stream, without holding them in memory. Types that a later release added are
 * skipped. It does not check hashes or signatures: `verifyEvents` does.
 */
export async function* readEvents(source: EventSource, options: ReadOptions = {}): AsyncIterable<AuditEvent> {
  for await (const events of readEventBatches(source, options)) yield* events;
}
