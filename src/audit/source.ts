import type { KafkaSettings } from '../protocol/settings.js';
import type { TextLine } from './text-lines.js';

/** A log folder, an export (`-` is standard input), or a topic. */
export type EventSource = { dir: string } | { file: string } | { kafka: KafkaSettings };

export interface ReadOptions {
  /** Only this service's events. */
  service?: string;
  /** Waits for new events instead of ending. With `recent`, skips all but the last few that are already there. */
  follow?: boolean | 'recent';
  /**
   * Reads a topic as a member of this consumer group, and waits for new events. An offset is committed
   * once the loop has come back for more, so an event can be seen again but never missed.
   */
  groupId?: string;
  /** Ends the reading, with no error. */
  signal?: AbortSignal;
  /** Told how many lines have been read so far. */
  onProgress?: (lines: number) => void;
  /** Told of each line that is not an event, which is then skipped. Without it, such a line is an error. */
  onUnreadable?: (where: string, reason: string) => void;
}

export interface TopicBounds {
  topic: string;
  /** By partition: the first offset that Kafka still keeps. */
  firstOffsets: ReadonlyMap<number, number>;
}

export interface LineOptions extends Pick<ReadOptions, 'follow' | 'groupId' | 'signal'> {
  onTopic?: (bounds: TopicBounds) => void;
}

/** Consecutive lines of one file, or records of one partition with their offsets as line numbers. */
export interface LineBatch {
  origin: string;
  partition?: number;
  lines: TextLine[];
}

/** What `follow: 'recent'` shows of the past. */
export const RECENT_LINES = 10;
/** Far above the size of an event, in case an export has been reformatted. */
export const MAX_LINE_BYTES = 1024 * 1024;

export function whereIs({ origin, partition }: LineBatch, { number }: TextLine): string {
  if (partition !== undefined) return `${origin} partition ${partition} offset ${number}`;
  return number > 0 ? `${origin}:${number}` : origin;
}
