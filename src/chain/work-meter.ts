import { promiseHooks } from 'node:v8';

/** Adds up the synchronous work of one crossing's steps, so that each can leave out the others'. */
export class WorkMeter {
  busyMs = 0;
}

/** Shorter work is ordinary load, and excusing it would stretch every timeout. */
const STALL_MS = 5;
let auditStallMs = 0;

/** The time that timeouts go by. It stands still while an audit-mode handler stalls the process, or a trial could block a call. */
export function chainClock(now = performance.now()): number {
  return now - auditStallMs;
}

const OWNER = Symbol('sightline.stopwatch');
type Tagged = Promise<unknown> & { [OWNER]?: Stopwatch };

let current: Stopwatch | undefined;
let resumedAt = 0;
let followers = 0;
let stopHooks: (() => void) | undefined;

// Work after an `await` runs outside our call, so it is found by tagging the promises that the handler makes.
const hooks = {
  init(promise: Tagged): void {
    if (current) promise[OWNER] = current;
  },
  before(promise: Tagged): void {
    current = promise[OWNER];
    if (current) resumedAt = performance.now();
  },
  after(): void {
    current?.charge(performance.now() - resumedAt);
    current = undefined;
  },
};

/** Times one step, less the time in which its siblings held the thread. */
export class Stopwatch {
  private readonly began = performance.now();
  private siblingsBefore: number;
  private stallsBefore = auditStallMs;

  /** `follow` also meters what the handler does after an `await`, at some cost to every promise while it runs. */
  constructor(
    private readonly meter: WorkMeter,
    private follow: boolean,
    private readonly isAudit: boolean,
  ) {
    this.siblingsBefore = meter.busyMs;
    if (follow && followers++ === 0) stopHooks = promiseHooks.createHook(hooks) as () => void;
  }

  run<T>(work: () => T): T {
    return this.follow ? runAs(this, work) : work();
  }

  /** The handler has returned a promise: all its time so far was its own work. */
  suspend(): void {
    this.charge(performance.now() - this.began);
  }

  charge(ms: number): void {
    this.meter.busyMs += ms;
    this.siblingsBefore += ms;
    if (!this.isAudit || ms < STALL_MS) return;
    auditStallMs += ms;
    this.stallsBefore += ms;
  }

  /** The part of `elapsedMs` that the step's timeout counts. */
  countedMs(elapsedMs: number): number {
    return elapsedMs - (auditStallMs - this.stallsBefore);
  }

  elapsedMs(): number {
    return Math.max(0, performance.now() - this.began - (this.meter.busyMs - this.siblingsBefore));
  }

  stop(): number {
    if (this.follow && --followers === 0) {
      stopHooks?.();
      current = undefined;
    }
    this.follow = false;
    return this.elapsedMs();
  }
}

function runAs<T>(owner: Stopwatch, work: () => T): T {
  const outer = current;
  current = owner;
  try {
    return work();
  } finally {
    current = outer;
  }
}
