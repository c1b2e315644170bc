import { closeSync, constants, openSync, readFileSync, statSync, writeSync } from 'node:fs';
import { isObject } from '../protocol/json.js';
import { cursorPath, segmentPath, type StreamFiles } from './folder.js';
import { isAlive } from './owner.js';
import { unlessMissing } from './system-error.js';

/** Kafka has acknowledged everything before `offset` in the segment that starts at `segment`. */
export interface Cursor {
  segment: number;
  offset: number;
  /** Where the stream's first event went. The rest follow it, even if the topic gains partitions. */
  partition?: number;
  /** The process that has adopted the stream. */
  shipper?: string;
}

export const START: Cursor = { segment: 1, offset: 0 };
const FILE_BYTES = 256;

/** A damaged cursor starts again, which costs only duplicates. */
export function readCursor(base: string, destination: string): Cursor {
  try {
    const cursor: unknown = JSON.parse(readFileSync(cursorPath(base, destination), 'utf8'));
    const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
    if (!isObject(cursor) || !isCount(cursor.segment) || !isCount(cursor.offset)) return START;
    const fits = isCount(cursor.partition ?? 0) && typeof (cursor.shipper ?? '') === 'string';
    return fits ? (cursor as unknown as Cursor) : START;
  } catch {
    return START;
  }
}

/** Overwrites in place at a fixed size, so that a full disk can still be drained. */
export function writeCursor(base: string, destination: string, cursor: Cursor): void {
  const fd = openSync(cursorPath(base, destination), constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    writeSync(fd, `${JSON.stringify(cursor).padEnd(FILE_BYTES - 1)}\n`, 0);
  } finally {
    closeSync(fd);
  }
}

export function bytesAfter(cursor: Cursor, segment: number, size: number): number {
  if (segment < cursor.segment) return 0;
  return segment === cursor.segment ? Math.max(0, size - cursor.offset) : size;
}

export function backlogOf({ base, segments }: StreamFiles, cursor: Cursor): number {
  const sizeOf = (first: number): number => unlessMissing(() => statSync(segmentPath(base, first)).size) ?? 0;
  return segments.reduce((sum, first) => sum + bytesAfter(cursor, first, sizeOf(first)), 0);
}

/** A claim only saves duplicates. Two shippers of one stream each resume from what was acknowledged, so leave no gap. */
export function isClaimed(base: string, destination: string): boolean {
  const { shipper } = readCursor(base, destination);
  const movedMs = unlessMissing(() => statSync(cursorPath(base, destination)).mtimeMs) ?? 0;
  return shipper !== undefined && isAlive(shipper, movedMs);
}
