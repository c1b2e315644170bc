/** Remembers at least the last `capacity` hashes, and at most twice as many. Forgetting half at once costs nothing. */
export class RecentHashes {
  private newer = new Set<string>();
  private older = new Set<string>();

  constructor(private readonly capacity: number) {}

  has(hash: string): boolean {
    return this.newer.has(hash) || this.older.has(hash);
  }

  add(hash: string): void {
    if (this.newer.add(hash).size >= this.capacity) [this.older, this.newer] = [this.newer, new Set()];
  }
}
