const MINUTE = 60_000;
const SLOT = 1000;

/** Admitted requests, oldest first. A slot holds up to a second of them, and expires a minute after its last. */
interface Window {
  slots: { first: number; last: number; count: number }[];
  total: number;
}

/** A sliding minute for each key, in at most `maxKeys` windows of about 60 counters. */
export class RateWindows {
  private readonly windows = new Map<string, Window>();
  /** Shared by new keys while the table is full: evicting a live window would let a flood of keys reset it. */
  private readonly overflow: Window = { slots: [], total: 0 };
  private sweptAt = -Infinity;
  /** How many requests were counted in the shared window. */
  overflowed = 0;

  constructor(
    private readonly limit: number,
    private readonly maxKeys: number,
  ) {}

  /** Counts a request and gives 0, or refuses it and gives the milliseconds to wait. */
  admit(key: string, now: number): number {
    const window = this.windows.get(key) ?? this.open(key, now);
    const { slots } = window;
    // A clock that was set back must not lock a caller out until it catches up.
    if ((slots.at(-1)?.last ?? now) - now > MINUTE) for (const slot of slots) slot.first = slot.last = now;
    while (slots[0] && now - slots[0].last >= MINUTE) window.total -= slots.shift()?.count ?? 0;
    if (slots[0] && window.total >= this.limit) return slots[0].last + MINUTE - now;
    const newest = slots.at(-1);
    if (newest && now - newest.first < SLOT) {
      newest.count++;
      newest.last = Math.max(newest.last, now);
    } else slots.push({ first: now, last: now, count: 1 });
    window.total++;
    return 0;
  }

  private open(key: string, now: number): Window {
    if (this.windows.size >= this.maxKeys && Math.abs(now - this.sweptAt) >= SLOT) {
      this.sweptAt = now;
      for (const [idle, { slots }] of this.windows)
        if (now - (slots.at(-1)?.last ?? 0) >= MINUTE) this.windows.delete(idle);
    }
    if (this.windows.size >= this.maxKeys) {
      this.overflowed++;
      return this.overflow;
    }
    const window = { slots: [], total: 0 };
    this.windows.set(key, window);
    return window;
  }
}
