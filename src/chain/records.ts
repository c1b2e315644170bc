// What happened, said once. Spans, metrics, audit events and logs translate these records and never judge again.
// Fields marked "raw" hold caller data: a view must scrub or drop them.
import type { FailureCause } from '../protocol/errors.js';
import type {
  Direction,
  Hook,
  InterceptorType,
  Mode,
  MutationResult,
  Operation,
  Phase,
  Principal,
  PriorityHint,
  Severity,
  ValidationResult,
  VendorVerdict,
} from '../protocol/interceptor.js';
import type { Finding } from '../protocol/results.js';

export type Outcome = 'passed' | 'violated' | 'unchanged' | 'mutated' | 'failed' | 'skipped';
export type SkipCause = 'halted' | 'shed' | 'cancelled' | 'shutdown';
export type Cause = FailureCause | SkipCause;
export type Effect = 'none' | 'changed' | 'blocked' | 'failed_open' | 'would_change' | 'would_block';
export type ChainStatus = 'success' | 'validation_failed' | 'mutation_failed' | 'timeout';
export type DecisionStatus = ChainStatus | 'cancelled' | 'audit_failed';
export type ReplyKind = 'ok' | 'tool_error' | 'error' | 'interim' | 'cancelled' | 'lost';

/** The interceptor behind a step, with the mode and failure policy in effect for it. The same object on every run. */
export interface StepSubject {
  readonly interceptor: string;
  readonly version?: string;
  readonly configHash: string;
  readonly type: InterceptorType;
  readonly mode: Mode;
  readonly failOpen: boolean;
  readonly remote: boolean;
  readonly timeoutMs: number;
}

/** One run of one interceptor. */
export interface StepRecord {
  readonly subject: StepSubject;
  readonly outcome: Outcome;
  readonly cause?: Cause;
  readonly effect: Effect;
  /** Of a validator's result. */
  readonly severity?: Severity;
  /** Absent for a step that never started. */
  readonly spanId?: string;
  /** From the start of the operation. */
  readonly startMs: number;
  /** Without its siblings' synchronous work. */
  readonly durationMs: number;
  /** Raw. */
  readonly findings: readonly Finding[];
  /** Raw. */
  readonly vendor?: VendorVerdict;
  /** Raw: the payload that the step saw. */
  readonly input?: unknown;
  /** Raw: what a mutator made of `input`. Unchanged parts are the same objects. Only when `mutated`. */
  readonly output?: unknown;
  /** Raw: what the handler returned, when it was well formed. */
  readonly result?: ValidationResult | MutationResult;
  /** Why a step failed, in our own words or as the thrown error's class. Safe to log. */
  readonly detail?: string;
}

export interface ReplyRecord {
  readonly kind: ReplyKind;
  readonly upstreamMs?: number;
  readonly httpStatus?: number;
  /** Raw: the names in a `tools/list` result. */
  readonly tools?: readonly string[];
}

/** Identifies one message crossing the boundary. */
export interface CrossingRecord {
  /** `method` and `name` are raw. */
  readonly operation: Operation;
  /** Raw. It differs from `operation.method` for an embedded request. */
  readonly event: string;
  readonly phase: Phase;
  readonly direction: Direction;
  /** Raw. */
  readonly principal?: Principal;
  /** Raw. */
  readonly sessionId?: string;
  readonly policyHash: string;
  /** Of the chain's span, or of the operation's when the phase has no interceptor. */
  readonly traceparent: string;
  /** Raw. */
  readonly baggage: Readonly<Record<string, string>>;
}

export interface DecisionRecord {
  readonly crossing: CrossingRecord;
  readonly status: DecisionStatus;
  /** From the start of the operation. */
  readonly startMs: number;
  readonly durationMs: number;
  /** The active interceptors' steps, in running order. */
  readonly steps: readonly StepRecord[];
  /** Audit-mode interceptors whose steps follow in this crossing's one shadow record. */
  readonly deferred: readonly StepSubject[];
  /** Raw: the payload as received. Undefined when no reply came. */
  readonly payload: unknown;
  /** Raw: the message as received, when it came as text of its own. */
  readonly received?: string;
  readonly reply?: ReplyRecord;
}

/**
 * Settles everything that its decision deferred. The names differ from `deferred` only where a stand-in for an
 * undiscovered source gave way to that source's interceptors.
 */
export interface ShadowRecord {
  readonly crossing: CrossingRecord;
  readonly steps: readonly StepRecord[];
}

export type RefusalReason =
  'authentication' | 'origin' | 'limit' | 'malformed' | 'ambiguous' | 'header_mismatch' | 'unexpected' | 'session';

/** A message refused before any chain ran. */
export interface RefusalRecord {
  readonly reason: RefusalReason;
  /** One of a fixed set of our own phrases, such as `limits.messageSize`. Never caller text. */
  readonly detail: string;
  readonly from?: 'client' | 'server';
  /** Raw. */
  readonly method?: string;
  /** Raw. */
  readonly principal?: Principal;
  /** Raw. */
  readonly sessionId?: string;
}

export interface Selector {
  tools?: readonly string[];
  exceptTools?: readonly string[];
  principals?: readonly string[];
}

export interface PolicyEntryRecord {
  readonly interceptor: string;
  readonly version?: string;
  readonly configHash: string;
  readonly type: InterceptorType;
  /** Such as `builtin: pii-redactor`. Holds no secret. */
  readonly source?: string;
  readonly mode: Mode;
  readonly enforcePercent?: number;
  readonly failOpen: boolean;
  readonly timeoutMs: number;
  readonly priorityHint?: PriorityHint;
  readonly hooks: readonly Hook[];
  /** `principals` is raw. */
  readonly when?: Selector;
  /** It stands in for a source that has not answered, or whose answer cannot be used. */
  readonly standIn?: boolean;
}

/** The resolved policy. An entry's config appears only through its hash. */
export interface PolicyRecord {
  readonly policyHash: string;
  readonly reason: 'start' | 'reload' | 'discovery';
  readonly interceptors: readonly PolicyEntryRecord[];
}

/** Where decisions are kept. No method may throw, and only `decision`'s promise may reject. */
export interface AuditSink {
  /**
   * Called before the message moves on. Returns nothing once the event is written, or counted as lost.
   * A strict sink returns a promise instead; if it rejects, the message is refused.
   */
  decision(record: DecisionRecord): void | Promise<void>;
  /** Lets the events of synchronous `work` be written as one group, at its end. No message may leave during it. */
  together?(work: () => void): void;
  shadow(record: ShadowRecord): void;
  refusal(record: RefusalRecord): void;
  policy(record: PolicyRecord): void;
  stats(): AuditStats;
  close(): Promise<void>;
}

export interface AuditStats {
  /** Totals since the sink opened. */
  readonly events: number;
  readonly shipped: number;
  readonly lost: number;
  /** What is on disk but not yet in Kafka. */
  readonly backlogBytes: number;
  readonly backlogAgeSeconds: number;
}
