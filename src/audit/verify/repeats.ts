// Tells a duplicate from a second version of an event, without keeping every event's hash.
import { sha256 } from '../format.js';
import type { StoredEvent } from '../parse-event.js';
import { parseLine } from '../read-events.js';
import { RecentHashes } from '../recent-hashes.js';
import type { LineBatch } from '../source.js';

const RECENT_EVENTS = 20_000;
const MAX_DOUBTS = 100_000;

export interface Doubt {
  source: string;
  sequence: string;
  hash: string;
  where: string;
}

export class Repeats {
  private readonly recent = new RecentHashes(RECENT_EVENTS);
  private readonly doubts = new Map<string, Doubt>();

  addOriginal(hash: string): void {
    this.recent.add(hash);
  }

  /** False if there are too many repeats to keep track of. */
  addRepeat({ source, sequence, prevhash }: StoredEvent, hash: string, where: () => string): boolean {
    // If this repeat is genuine, so is the one that it links to. A replayed run thus leaves one doubt: its last event.
    const linked = this.doubts.get(prevhash ?? '');
    if (linked?.source === source && Number(linked.sequence) + 1 === Number(sequence)) this.doubts.delete(linked.hash);
    if (this.recent.has(hash)) return true;
    if (this.doubts.size >= MAX_DOUBTS) return false;
    this.doubts.set(hash, structuredClone({ source, sequence, hash, where: where() }));
    return true;
  }

  /** The repeats that differ from their originals. Reads the source again, and only if it must. */
  async forgeries(reread: () => AsyncIterable<LineBatch> | undefined): Promise<Doubt[]> {
    const wanted = new Set([...this.doubts.values()].map(({ source, sequence }) => source + sequence));
    for await (const { lines } of (wanted.size > 0 && reread()) || []) {
      for (const line of lines) {
        const event = parseLine(line);
        if (typeof event === 'string' || !wanted.delete(event.source + event.sequence)) continue;
        this.doubts.delete(sha256(line.text));
      }
      if (wanted.size === 0) break;
    }
    return [...this.doubts.values()];
  }
}
