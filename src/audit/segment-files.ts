import { closeSync, fdatasync, fdatasyncSync, fstatSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';

const syncData = promisify(fdatasync);

/** Makes a new file's name durable. Not every system can, and none of them can do better. */
async function syncFolder(dir: string): Promise<void> {
  const folder = await open(dir).catch(() => undefined);
  await folder?.sync().catch(() => {});
  await folder?.close();
}

/** The open end of a stream: appends whole lines, and syncs them in groups. */
export class SegmentFiles {
  /** Of the open segment. */
  size = 0;
  private fd: number | undefined;
  private readonly retired: number[] = [];
  private newIn: string | undefined;
  private unsynced = 0;
  private running: Promise<unknown> = Promise.resolve();
  private queued: Promise<void> | undefined;

  constructor(private readonly onSyncFailure: (error: unknown, lines: number) => void) {}

  get isOpen(): boolean {
    return this.fd !== undefined;
  }

  get isDirty(): boolean {
    return this.unsynced > 0 || this.retired.length > 0;
  }

  get wasRemoved(): boolean {
    return this.fd !== undefined && fstatSync(this.fd).nlink === 0;
  }

  /** `path` exists only if an earlier try left it with no whole line. */
  open(path: string): void {
    const fd = openSync(path, 'w', 0o600);
    this.retire();
    this.fd = fd;
    this.size = 0;
    this.newIn = dirname(path);
  }

  /** Stops writing to the open segment. The next commit syncs and closes it. */
  retire(): void {
    if (this.fd !== undefined) this.retired.push(this.fd);
    this.fd = undefined;
  }

  /** Writes `count` whole lines, or throws and leaves none of them. */
  append(lines: Buffer, length: number, count: number): void {
    const { fd } = this;
    if (fd === undefined) throw new Error('no segment is open');
    let written = 0;
    try {
      while (written < length) written += writeSync(fd, lines, written, length - written, this.size + written);
    } catch (error) {
      if (written > 0) this.takeBack(fd);
      throw error;
    }
    this.size += length;
    this.unsynced += count;
  }

  private takeBack(fd: number): void {
    try {
      ftruncateSync(fd, this.size);
    } catch {
      // Readers pass over a torn line only at the end of a segment.
      this.retire();
    }
  }

  /** Resolves once all that was appended before the call is on disk. Callers that arrive together share one sync. */
  commit(): Promise<void> {
    if (this.queued === undefined) {
      this.queued = this.running.then(() => this.sync());
      this.running = this.queued.catch(() => {});
    }
    return this.queued;
  }

  commitNow(): void {
    for (const fd of [...this.retired, this.fd]) if (fd !== undefined) fdatasyncSync(fd);
  }

  private async sync(): Promise<void> {
    // Lets the rest of a burst of messages join this group.
    await new Promise(setImmediate);
    const { fd, newIn, unsynced } = this;
    const retired = this.retired.splice(0);
    this.queued = this.newIn = undefined;
    this.unsynced = 0;
    try {
      for (const old of retired) await syncData(old);
      if (fd !== undefined) await syncData(fd);
      if (newIn !== undefined) await syncFolder(newIn);
    } catch (error) {
      // The system may have dropped the pages, and a second sync of this file would not say so.
      if (this.fd === fd) this.retire();
      this.onSyncFailure(error, unsynced);
      throw error;
    } finally {
      for (const old of retired) closeSync(old);
    }
  }
}
