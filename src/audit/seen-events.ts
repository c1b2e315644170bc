import { BoundedMap } from '../protocol/bounded-map.js';

const MAX_STREAMS = 100_000;
const MAX_RANGES = 256;

/**
 * The positions already read, as ranges: one for a whole stream, however long. When a bound is reached it forgets, so
 * a duplicate may get through but a new event is never dropped.
 */
export class SeenEvents {
  private readonly streams = new BoundedMap<string, { from: number; to: number }[]>(MAX_STREAMS);

  /** Whether the position is new. */
  add(source: string, sequence: number): boolean {
    let ranges = this.streams.get(source);
    if (ranges === undefined) this.streams.set(source, (ranges = []));
    let index = ranges.length - 1;
    while (index >= 0 && (ranges[index]?.from ?? 0) > sequence) index--;
    const before = index < 0 ? undefined : ranges[index];
    if (before !== undefined && sequence <= before.to) return false;
    if (before?.to === sequence - 1) before.to = sequence;
    else if (ranges[index + 1]?.from === sequence + 1) (ranges[index + 1] as { from: number }).from = sequence;
    else ranges.splice(index + 1, 0, { from: sequence, to: sequence });
    if (ranges.length > MAX_RANGES) ranges.shift();
    return true;
  }
}
