/** The standard normal's 97.5th percentile. */
const Z = 1.959963984540054;

export interface Interval {
  low: number;
  high: number;
}

export interface Percentiles {
  p50: number;
  p95: number;
  p99: number;
}

/** The 95% Wilson score interval of a share. With no trials, any share is possible. */
export function wilson(hits: number, trials: number): Interval {
  if (trials === 0) return { low: 0, high: 1 };
  const centre = hits + (Z * Z) / 2;
  const spread = Z * Math.sqrt((hits * (trials - hits)) / trials + (Z * Z) / 4);
  const scale = trials + Z * Z;
  return { low: hits === 0 ? 0 : (centre - spread) / scale, high: hits === trials ? 1 : (centre + spread) / scale };
}

/** The smallest count for which `enough` holds, given that it holds for all larger ones. Null if none does. */
export function smallestCount(enough: (count: number) => boolean): number | null {
  let high = 1;
  for (; !enough(high); high *= 2) if (high > Number.MAX_SAFE_INTEGER / 4) return null;
  let low = 0;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (enough(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Durations, kept to the microsecond and to three significant digits, so that memory does not grow with their number. */
export class Durations {
  private readonly counts = new Map<number, number>();
  private total = 0;

  add(milliseconds: number): void {
    const microseconds = milliseconds > 0 ? Math.min(milliseconds * 1000, Number.MAX_SAFE_INTEGER) : 0;
    let unit = 1;
    while (microseconds >= unit * 1000) unit *= 10;
    const rounded = Math.round(microseconds / unit) * unit;
    this.counts.set(rounded, (this.counts.get(rounded) ?? 0) + 1);
    this.total++;
  }

  /** By nearest rank, in milliseconds. Zero when there are no durations. */
  percentiles(): Percentiles {
    const sorted = [...this.counts].sort(([a], [b]) => a - b);
    const at = (percent: number): number => {
      let rank = Math.ceil((this.total * percent) / 100);
      for (const [microseconds, count] of sorted) if ((rank -= count) <= 0) return microseconds / 1000;
      return 0;
    };
    return { p50: at(50), p95: at(95), p99: at(99) };
  }
}
