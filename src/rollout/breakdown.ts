// Tables keyed by what callers choose, so each has a cap and a row for the overflow.
import type { BreakdownRow } from './report-types.js';

export const OTHER = '_other';
const ROWS = 250;

/** Counts by tool or by caller. Half the rows are kept for names that were flagged, so a crowd cannot hide one. */
export class Breakdown {
  private readonly rows = new Map<string, BreakdownRow>();
  private readonly other = emptyRow(OTHER);

  add(name: string, wouldBlock: boolean, wouldChange: boolean): void {
    const row = this.rows.get(name) ?? this.admit(name, wouldBlock ? 2 * ROWS : wouldChange ? 1.5 * ROWS : ROWS);
    row.evaluated++;
    if (wouldBlock) row.wouldBlock++;
    if (wouldChange) row.wouldChange++;
  }

  /** The most affected first, and the overflow last. */
  summary(): BreakdownRow[] {
    const rows = [...this.rows.values()].sort(
      (a, b) =>
        b.wouldBlock - a.wouldBlock ||
        b.wouldChange - a.wouldChange ||
        b.evaluated - a.evaluated ||
        compareText(a.name, b.name),
    );
    return this.other.evaluated > 0 ? [...rows, this.other] : rows;
  }

  private admit(name: string, room: number): BreakdownRow {
    if (this.rows.size >= room) return this.other;
    const row = emptyRow(name);
    if (this.other.evaluated > 0) row.partial = true;
    this.rows.set(name, row);
    return row;
  }
}

/** Counts operations by a kind and a text, such as a finding's severity and message. */
export class PairCounts {
  private readonly rows = new Map<string, { kind: string; text: string; operations: number; lastSeenIn: number }>();

  /** `operation` is any number that differs from the previous operation's: a repeat within one counts once. */
  add(kind: string, text: string, operation: number): void {
    if (this.rows.size >= ROWS && !this.rows.has(`${kind} ${text}`)) text = OTHER;
    const key = `${kind} ${text}`;
    let row = this.rows.get(key);
    if (!row && this.rows.size >= 2 * ROWS) return;
    if (!row) this.rows.set(key, (row = { kind, text, operations: 0, lastSeenIn: -1 }));
    if (row.lastSeenIn !== operation) row.operations++;
    row.lastSeenIn = operation;
  }

  summary(): { kind: string; text: string; operations: number }[] {
    return [...this.rows.values()].sort(
      (a, b) =>
        Number(a.text === OTHER) - Number(b.text === OTHER) ||
        b.operations - a.operations ||
        compareText(a.text, b.text),
    );
  }
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

function emptyRow(name: string): BreakdownRow {
  return { name, evaluated: 0, wouldBlock: 0, wouldChange: 0 };
}
