// Keeps a folder, which many processes may share, within its size.
import { readFileSync, rmSync, statSync } from 'node:fs';
import { bytesAfter, readCursor } from './cursor.js';
import type { PrunedData } from './events.js';
import { cursorPath, listStreams, ownerPath, segmentPath, sourceOf, type StreamFiles } from './folder.js';
import { NEWLINE, sha256 } from './format.js';
import { isBeingWritten } from './owner.js';
import { parseEvent, prunedIn } from './parse-event.js';
import { unlessMissing } from './system-error.js';

/** Bounds the pause, and the records, of one pass. */
const MAX_SEGMENTS_A_PASS = 1000;
const PRUNED_MARK = Buffer.from('"data":{"kind":"pruned"');

interface Segment {
  stream: StreamFiles;
  first: number;
  size: number;
  /** When it, or an earlier segment of its stream, was last written. */
  writtenMs: number;
  /** Kafka is still owed some of it. */
  owed: boolean;
}

export interface Survey {
  streams: StreamFiles[];
  segments: Segment[];
  bytes: number;
  /** What is owed to the destination that was asked about. */
  backlog: number;
}

export function surveyFolder(dir: string, destination: string | undefined): Survey {
  const survey: Survey = { streams: listStreams(dir), segments: [], bytes: 0, backlog: 0 };
  for (const stream of survey.streams) {
    const cursors = stream.owed.map((owedTo) => ({ owedTo, cursor: readCursor(stream.base, owedTo) }));
    let writtenMs = 0;
    for (const first of stream.segments) {
      const stats = statSync(segmentPath(stream.base, first), { throwIfNoEntry: false });
      if (stats === undefined) continue;
      let owed = false;
      for (const { owedTo, cursor } of cursors) {
        const unshipped = bytesAfter(cursor, first, stats.size);
        owed ||= unshipped > 0;
        if (owedTo === destination) survey.backlog += unshipped;
      }
      writtenMs = Math.max(writtenMs, stats.mtimeMs);
      survey.bytes += stats.size;
      survey.segments.push({ stream, first, size: stats.size, writtenMs, owed });
    }
  }
  return survey;
}

/** The oldest closed segments that nobody is owed, until `bytes` are found. Always the start of a stream. */
function choose(survey: Survey, bytes: number): Segment[] {
  const chosen: Segment[] = [];
  const held = new Set<StreamFiles>();
  for (const segment of survey.segments.toSorted((a, b) => a.writtenMs - b.writtenMs)) {
    if (bytes <= 0 || chosen.length === MAX_SEGMENTS_A_PASS) break;
    const { stream, first, owed, size } = segment;
    if (held.has(stream) || owed || (first === stream.segments.at(-1) && isBeingWritten(stream))) {
      held.add(stream);
    } else {
      chosen.push(segment);
      bytes -= size;
    }
  }
  return chosen;
}

function lineAround(content: Buffer, index: number): string {
  const end = content.indexOf(NEWLINE, index);
  return content.toString('utf8', content.lastIndexOf(NEWLINE, index - 1) + 1, end < 0 ? undefined : end);
}

function lastEventOf(content: Buffer): PrunedData | undefined {
  // The last line, or the one before it if the last is torn.
  for (const index of [content.length - 1, content.lastIndexOf(NEWLINE)]) {
    const text = index > 0 ? lineAround(content, index) : '';
    const event = parseEvent(text);
    if (typeof event === 'string') continue;
    return { kind: 'pruned', source: event.source, sequence: event.sequence, hash: sha256(text) };
  }
  return undefined;
}

function* prunedRecordsIn(content: Buffer): Iterable<PrunedData> {
  for (let at = content.indexOf(PRUNED_MARK); at >= 0; at = content.indexOf(PRUNED_MARK, at + 1)) {
    const event = parseEvent(lineAround(content, at));
    const record = typeof event === 'string' ? undefined : prunedIn(event);
    if (record !== undefined) yield record;
  }
}

/**
 * What must be on record before `chosen` goes: the records in them that others still rely on, and the end of each,
 * because a crash or a reader may come between any two removals.
 */
function recordsFor(survey: Survey, chosen: readonly Segment[]): PrunedData[] {
  const starts = new Map(survey.streams.map(({ base, segments }) => [sourceOf(base), segments[0]]));
  const ends: PrunedData[] = [];
  const carried = new Map<string, PrunedData>();
  for (const { stream, first } of chosen) {
    const content = unlessMissing(() => readFileSync(segmentPath(stream.base, first)));
    if (content === undefined) continue;
    const end = lastEventOf(content);
    if (end?.source === sourceOf(stream.base)) ends.push(end);
    for (const record of prunedRecordsIn(content)) {
      if (starts.get(record.source) === Number(record.sequence) + 1) carried.set(record.source, record);
    }
  }
  return [...carried.values(), ...ends];
}

function removeSideFiles({ base, owed, shipped }: StreamFiles): void {
  const cursors = [...owed.map((to) => cursorPath(base, to)), ...shipped.map((to) => cursorPath(base, to, 'shipped'))];
  for (const path of [ownerPath(base), ...cursors]) rmSync(path, { force: true });
}

/** Frees about `bytes`, if it may. Nothing is removed unless `record` returns. Returns how many segments went. */
export function prune(survey: Survey, bytes: number, record: (records: PrunedData[]) => void): number {
  const chosen = choose(survey, bytes);
  if (chosen.length === 0) return 0;
  record(recordsFor(survey, chosen));
  for (const { stream, first } of chosen) {
    rmSync(segmentPath(stream.base, first), { force: true });
    if (first === stream.segments.at(-1)) removeSideFiles(stream);
  }
  return chosen.length;
}
