import type { RefusalRecord } from '../chain/records.js';

const WINDOW_MS = 10_000;
const SINGLES_A_WINDOW = 20;
const MAX_KINDS = 64;

type Write = (record: RefusalRecord, count: number, since?: string) => void;

/** Passes on the first refusals of each window one by one, and the rest as counts, so strangers cannot fill the disk. */
export class RefusalFlood {
  private readonly counts = new Map<string, { record: RefusalRecord; count: number; since: string }>();
  private windowMs = 0;
  private singles = 0;

  constructor(private readonly write: Write) {}

  add(record: RefusalRecord): void {
    this.tick();
    if (this.singles++ < SINGLES_A_WINDOW) return this.write(record, 1);
    const { reason, from } = record;
    const keyOf = (detail: string): string => `${reason} ${from} ${detail}`;
    const detail = this.counts.size < MAX_KINDS || this.counts.has(keyOf(record.detail)) ? record.detail : 'other';
    const summary = this.counts.get(keyOf(detail));
    if (summary !== undefined) summary.count++;
    else
      this.counts.set(keyOf(detail), { record: { reason, detail, from }, count: 1, since: new Date().toISOString() });
  }

  tick(): void {
    if (Math.abs(Date.now() - this.windowMs) >= WINDOW_MS) this.flush();
  }

  flush(): void {
    for (const { record, count, since } of this.counts.values()) this.write(record, count, since);
    this.counts.clear();
    this.singles = 0;
    this.windowMs = Date.now();
  }
}
