// How the chain is watched. Times are `performance.now()` readings. No method may throw, but `run` passes on what
// `work` throws: an observer counts its own faults and carries on.
import type { Direction, Phase, TraceCarrier } from '../protocol/interceptor.js';
import type { AuditStats, DecisionRecord, PolicyRecord, RefusalRecord, StepRecord, StepSubject } from './records.js';

export interface Observer {
  operation(start: OperationStart): OperationScope;
  /** A new policy took effect. */
  policy(record: PolicyRecord): void;
  refusal(record: RefusalRecord): void;
  /** Counts something that has no record of its own. */
  count(incident: Incident): void;
  /** Registers what the gauges read. Returns the way to stop. */
  watch(read: () => Gauges): () => void;
}

export type Incident =
  /** A bounded table forgot an entry. */
  | { kind: 'evicted'; table: string }
  /** A message had nowhere to go. */
  | { kind: 'dropped'; reason: string }
  /** A mutation made `structuredContent` break the tool's `outputSchema`. */
  | { kind: 'output_schema_broken' };

export interface Gauges {
  readonly interceptors: readonly { name: string; circuitOpen: boolean; shadowQueue: number }[];
  readonly audit?: AuditStats;
}

/** Every string here is already scrubbed and short, but a caller chose it, so it is unbounded as a label. */
export interface OperationStart {
  /**
   * `relay`: a request passing through; it gets a SERVER span. `inline`: a library call; it gets no span of its own,
   * and its chains are children of the carriers' span, else of the active one.
   */
  readonly kind: 'relay' | 'inline';
  readonly method: string;
  /** The tool or prompt; never a URI. */
  readonly name?: string;
  readonly requestId?: string;
  readonly sessionId?: string;
  readonly protocolVersion?: string;
  readonly transport?: 'pipe' | 'tcp';
  /** From `params._meta`, unchecked. It wins over `headers`, which then becomes a link. */
  readonly meta?: TraceCarrier;
  readonly headers?: TraceCarrier;
  /** With no usable carrier, continue the span that is active in this process, if any. */
  readonly inProcess?: boolean;
  /** With no other parent, use this trace id. */
  readonly traceId?: string;
  readonly at: number;
}

export interface OperationEnd {
  /** A JSON-RPC error code. */
  readonly code?: number;
  /** For a failure that has no code. */
  readonly errorType?: 'tool_error' | 'cancelled' | 'connection_error';
}

export interface OperationScope {
  /** Valid even when nothing is exported. */
  readonly traceId: string;
  readonly traceparent: string;
  readonly baggage: Readonly<Record<string, string>>;
  /** Not called for a phase that has no interceptor. */
  chain(start: ChainStart): ChainScope;
  /** Opens the CLIENT span around the forwarded request. */
  upstream(start: { name?: string; transport?: 'pipe' | 'tcp' }): UpstreamScope;
  end(end: OperationEnd): void;
}

export interface UpstreamScope {
  /** What to send on: this span as the parent, with the caller's tracestate and baggage. */
  readonly carrier: TraceCarrier;
  end(end: OperationEnd): void;
}

export interface ChainStart {
  readonly event: string;
  readonly phase: Phase;
  readonly direction: Direction;
  readonly at: number;
}

export interface ChainScope {
  readonly traceparent: string;
  /** Also called after `end`, for audit-mode steps. */
  step(subject: StepSubject, at: number): StepScope;
  /** A step that never started: it is counted, and has no span. */
  unstarted(record: StepRecord): void;
  end(record: DecisionRecord): void;
}

export interface StepScope {
  readonly spanId: string;
  /** This span as the parent, with the caller's tracestate and baggage. Read rarely. */
  readonly carrier: TraceCarrier;
  /** Runs `work` with this span and the baggage current. */
  run<T>(work: () => T): T;
  /** The span ends `record.durationMs` after it began. */
  end(record: StepRecord): void;
}
