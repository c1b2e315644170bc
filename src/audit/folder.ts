// What a log folder holds. A stream's files share its name: its start time and UUID.
//   NAME-SEQUENCE.jsonl       a segment, named for its first event
//   NAME.owner                the writing process; removed when it closes
//   NAME.DESTINATION.cursor   how much Kafka has acknowledged; renamed to .shipped once that is all there will be
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { padSequence } from './format.js';
import { unlessMissing } from './system-error.js';

const FILE = /^(\d{8}T\d{9}Z-[\da-f-]{36})(?:-(\d{20})\.jsonl|\.(owner)|\.([\da-f]{16})\.(cursor|shipped))$/;

export interface StreamFiles {
  /** The path that all of the stream's files start with. */
  base: string;
  /** The first sequence of each segment, ascending. */
  segments: number[];
  hasOwner: boolean;
  /** The destinations that are still owed events, and those that have them all. */
  owed: string[];
  shipped: string[];
}

export function streamBase(dir: string, uuid: string): string {
  return join(dir, `${new Date().toISOString().replace(/[-:.]/g, '')}-${uuid}`);
}

export function sourceOf(base: string): string {
  return `urn:uuid:${base.slice(-36)}`;
}

export function segmentPath(base: string, first: number): string {
  return `${base}-${padSequence(first)}.jsonl`;
}

export function ownerPath(base: string): string {
  return `${base}.owner`;
}

export function cursorPath(base: string, destination: string, state: 'cursor' | 'shipped' = 'cursor'): string {
  return `${base}.${destination}.${state}`;
}

/** Oldest first. Files that we did not name are no part of any stream. */
export function listStreams(dir: string): StreamFiles[] {
  const streams = new Map<string, StreamFiles>();
  for (const file of (unlessMissing(() => readdirSync(dir)) ?? []).sort()) {
    const [, name, first, owner, destination, state] = FILE.exec(file) ?? [];
    if (name === undefined) continue;
    let stream = streams.get(name);
    if (stream === undefined) {
      stream = { base: join(dir, name), segments: [], hasOwner: false, owed: [], shipped: [] };
      streams.set(name, stream);
    }
    if (first !== undefined) stream.segments.push(Number(first));
    if (owner !== undefined) stream.hasOwner = true;
    if (destination !== undefined) (state === 'cursor' ? stream.owed : stream.shipped).push(destination);
  }
  return [...streams.values()];
}
