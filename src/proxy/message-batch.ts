import type { BoundaryContext } from '../boundary/context.js';
import { logFault } from './log-fault.js';

/** A message that has been checked waits for the checks of others that begin within this time. */
const BATCH_MS = 5;

/** When messages are checked and sent. Arrivals keep their order, and so do departures. */
export interface Schedule {
  arrive(check: () => void, onFault?: () => void): void;
  depart(send: () => void, onFault?: () => void): void;
}

export const AT_ONCE: Schedule = { arrive: (check) => check(), depart: (send) => send() };

interface Job {
  readonly run: () => void;
  readonly onFault?: () => void;
}

/**
 * Over HTTP each message has a connection to itself. Those that arrive in one turn of the event loop are checked in one
 * go at its end, so that their audit events share a write, and nothing is sent until that write is done.
 */
export class MessageBatch implements Schedule {
  private readonly arrivals: Job[] = [];
  /** Set while a batch is being checked. */
  private departures: Job[] | undefined;

  constructor(private readonly context: Pick<BoundaryContext, 'engine' | 'logger'>) {}

  arrive(run: () => void, onFault?: () => void): void {
    if (this.arrivals.push({ run, onFault }) === 1) setImmediate(this.checkArrivals);
  }

  depart(run: () => void, onFault?: () => void): void {
    if (this.departures) this.departures.push({ run, onFault });
    else this.attempt({ run, onFault });
  }

  /** Runs `check` now as a batch, for messages that came in one piece. Not to be called within another. */
  readonly together = (check: () => void): void => {
    const departures: Job[] = (this.departures = []);
    try {
      this.context.engine.together(check);
    } finally {
      this.departures = undefined;
      for (const job of departures) this.attempt(job);
    }
  };

  private readonly checkArrivals = (): void => {
    const waiting = this.arrivals.splice(0).reverse();
    while (waiting.length > 0) {
      const deadline = performance.now() + BATCH_MS;
      this.together(() => {
        do this.attempt(waiting.pop() as Job);
        while (waiting.length > 0 && performance.now() < deadline);
      });
    }
  };

  /** One message's fault must not stop the rest of its batch. */
  private attempt({ run, onFault }: Job): void {
    try {
      run();
    } catch (error) {
      logFault(this.context.logger, error);
      if (onFault) this.attempt({ run: onFault });
    }
  }
}
