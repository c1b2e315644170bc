import type { Oversized } from './message.js';

/** How much is kept of each end of something too large, in which to look for an id. */
export const KEPT_BYTES = 4096;

/** Collects one frame from its pieces in linear time. Past `limit` bytes it keeps only the two ends. */
export class FrameBuffer {
  private pieces: Buffer[] = [];
  private length = 0;
  private head: string | undefined;

  constructor(private readonly limit: number) {}

  get isEmpty(): boolean {
    return this.length === 0;
  }

  add(piece: Buffer): void {
    if (piece.length === 0) return;
    this.pieces.push(piece);
    this.length += piece.length;
    if (this.length <= this.limit) return;
    this.head ??= Buffer.concat(this.pieces, Math.min(KEPT_BYTES, this.length)).toString();
    this.pieces = [tailOf(this.pieces)];
  }

  take(): Buffer | Oversized {
    const { pieces, head } = this;
    this.pieces = [];
    this.length = 0;
    this.head = undefined;
    const bytes = pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
    return head === undefined ? bytes : { head, tail: bytes.toString() };
  }
}

/** A copy of the last `KEPT_BYTES` of `pieces`. */
export function tailOf(pieces: readonly Buffer[]): Buffer {
  let from = pieces.length;
  for (let kept = 0; from > 0 && kept < KEPT_BYTES;) kept += pieces[--from]?.length ?? 0;
  return Buffer.concat(pieces.slice(from).map((piece) => piece.subarray(-KEPT_BYTES))).subarray(-KEPT_BYTES);
}
