import type { Eventually } from '../protocol/eventually.js';
import type { ShadowLimits } from './entry.js';

const DEFAULT_LIMITS: ShadowLimits = { concurrency: 64, queue: 1024, bytes: 32 * 1024 * 1024 };
/** How long synchronous handlers may keep the event loop before traffic gets a turn. */
const SLICE_MS = 2;

interface Job {
  readonly size: number;
  /** Must not throw or reject. */
  run(): Eventually<void>;
}

/** One audit-mode interceptor's background work, bounded in concurrency, count and bytes. */
export class ShadowLane {
  private readonly limits: ShadowLimits;
  private readonly waiting: Job[] = [];
  private running = 0;
  private bytes = 0;
  private scheduled = false;

  constructor({ concurrency, queue, bytes }: Partial<ShadowLimits> = {}) {
    this.limits = {
      concurrency: concurrency ?? DEFAULT_LIMITS.concurrency,
      queue: queue ?? DEFAULT_LIMITS.queue,
      bytes: bytes ?? DEFAULT_LIMITS.bytes,
    };
  }

  get depth(): number {
    return this.waiting.length + this.running;
  }

  /** False when the lane is full and the job is shed. */
  offer(job: Job): boolean {
    const { concurrency, queue, bytes } = this.limits;
    if (this.depth >= concurrency + queue || this.bytes + job.size > bytes) return false;
    this.bytes += job.size;
    this.waiting.push(job);
    this.schedule();
    return true;
  }

  private schedule(): void {
    if (this.scheduled || this.waiting.length === 0 || this.running >= this.limits.concurrency) return;
    this.scheduled = true;
    const work = (): void => {
      this.scheduled = false;
      this.work();
      this.schedule();
    };
    // Two turns, so that the message, which may be written at the end of this one, has left first.
    setImmediate(() => setImmediate(work));
  }

  private work(): void {
    const until = performance.now() + SLICE_MS;
    while (this.running < this.limits.concurrency && performance.now() < until) {
      const job = this.waiting.shift();
      if (!job) return;
      this.running += 1;
      const done = (): void => {
        this.running -= 1;
        this.bytes -= job.size;
      };
      const pending = job.run();
      if (!pending) done();
      else void pending.then(done).then(() => this.schedule());
    }
  }
}
