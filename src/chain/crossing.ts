import type { Direction, InterceptorConfig, Operation, Phase, Principal } from '../protocol/interceptor.js';
import type { OperationScope } from './observer.js';
import type { Policy } from './policy.js';
import type { DecisionRecord, ReplyRecord, StepRecord } from './records.js';

export interface Caller {
  readonly principal?: Principal;
  readonly sessionId?: string;
  /** What `enforcePercent` buckets by when there is no principal. With neither, the caller is enforced. */
  readonly cohort?: string;
}

/** What the crossings of one operation share. */
export interface Call {
  readonly operation: Operation;
  /** The `performance.now()` reading at `operation.startedAt`. */
  readonly began: number;
  readonly scope: OperationScope;
  readonly caller: Caller;
  /** The policy when the call began. A reload does not change it. */
  readonly policy: Policy;
  readonly cancellation: Cancellation;
}

/** One payload about to cross the boundary. */
export interface Crossing {
  readonly event: string;
  /** `event`, made safe for telemetry. */
  readonly label: string;
  readonly phase: Phase;
  readonly direction: Direction;
  /** Deeply frozen. */
  readonly payload: unknown;
  /** The message as received, when the payload is all of it. */
  readonly received?: string;
  /** About how many bytes the payload keeps alive. */
  readonly size: number;
  /** The names that the tool has had, for `when`. */
  readonly tools?: readonly string[];
  readonly reply?: ReplyRecord;
  /** The params that this response answers. */
  readonly request?: unknown;
  /** An error or an interim result, which only `allReplies` entries see. */
  readonly partial?: boolean;
  /** Runs only these interceptors. */
  readonly only?: readonly string[];
  /** By interceptor name, laid over the entry's config. */
  readonly config?: Readonly<Record<string, InterceptorConfig>>;
  readonly timeoutMs?: number;
  readonly timestamp?: string;
  /** Run audit-mode steps now, and wait for them, instead of queueing them. */
  readonly awaitAudit?: boolean;
}

export interface Decision {
  readonly record: DecisionRecord;
  /** What may move on, if the status is `success`. The very same value when nothing changed it. */
  readonly payload: unknown;
  /** The first step that blocked, in configured order. */
  readonly blocker?: StepRecord;
  /** The step's or the chain's timeout, whichever ended the blocker. */
  readonly timeoutMs?: number;
  /** With `awaitAudit`: every step, audit-mode ones included, in running order. */
  readonly everyStep?: readonly StepRecord[];
}

/** A cheap stand-in for `AbortController`, which costs microseconds to make. */
export class Cancellation {
  cause: 'cancelled' | 'shutdown' | undefined;
  private listeners: Set<() => void> | undefined;

  cancel(cause: 'cancelled' | 'shutdown' = 'cancelled'): void {
    if (this.cause) return;
    this.cause = cause;
    this.listeners?.forEach((listener) => listener());
  }

  /** Returns the way to stop listening. */
  listen(listener: () => void): () => void {
    const listeners = (this.listeners ??= new Set()).add(listener);
    return () => listeners.delete(listener);
  }
}
