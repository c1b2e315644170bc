import type { Counts, ReportEntry } from './report-types.js';

const MAX_BUCKETS = 60;
/** A rate over a handful of calls is noise, so light traffic gets fewer buckets. */
const MIN_BUCKETS = 10;
const CALLS_PER_BUCKET = 40;
/** From 100 ms through 1 s, 1 min, 1 h and a day to a week; after that it doubles. */
const GROWTH = [5, 2, 5, 3, 2, 2, 5, 3, 2, 2, 3, 2, 2, 2, 7];

/** Counts over time, in buckets that widen as the period grows. Times may come in any order. */
export class Timeline {
  private buckets = new Map<number, Counts>();
  private bucketMs = 100;
  private widenings = 0;
  private calls = 0;
  private first = Infinity;
  private last = -Infinity;

  add(time: number, wouldBlock: boolean, wouldChange: boolean): void {
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time);
    while (this.last - this.first >= this.bucketMs * MAX_BUCKETS) this.widen();
    this.calls++;
    this.count(time, 1, Number(wouldBlock), Number(wouldChange));
  }

  summary(): ReportEntry['timeline'] {
    while (this.buckets.size > Math.max(MIN_BUCKETS, this.calls / CALLS_PER_BUCKET)) this.widen();
    const points = [...this.buckets]
      .sort(([a], [b]) => a - b)
      .map(([index, counts]) => ({ start: new Date(index * this.bucketMs).toISOString(), ...counts }));
    return { bucketMs: this.bucketMs, points };
  }

  private count(time: number, evaluated: number, wouldBlock: number, wouldChange: number): void {
    const index = Math.floor(time / this.bucketMs);
    let bucket = this.buckets.get(index);
    if (!bucket) this.buckets.set(index, (bucket = { evaluated: 0, wouldBlock: 0, wouldChange: 0 }));
    bucket.evaluated += evaluated;
    bucket.wouldBlock += wouldBlock;
    bucket.wouldChange += wouldChange;
  }

  private widen(): void {
    const { buckets, bucketMs } = this;
    this.buckets = new Map();
    this.bucketMs *= GROWTH[this.widenings++] ?? 2;
    for (const [index, counts] of buckets) {
      this.count(index * bucketMs, counts.evaluated, counts.wouldBlock, counts.wouldChange);
    }
  }
}
