// What `sightline report --json` prints. Counts are of operations: a call seen in both phases counts once.
import type { InterceptorType } from '../protocol/interceptor.js';
import type { Interval, Percentiles } from './statistics.js';
import type { Waterfall } from './waterfall.js';

export type Verdict = 'not_ready' | 'not_enough_evidence' | 'review_changes' | 'ready';

export interface Thresholds {
  /** Fractions. */
  maxBlockRate: number;
  maxChangeRate: number;
  maxP99Ms: number | null;
}

export interface Counts {
  evaluated: number;
  wouldBlock: number;
  wouldChange: number;
}

export interface BreakdownRow extends Counts {
  name: string;
  /** It got its row late, so some of its calls are in the `_other` row. */
  partial?: true;
}

export interface FindingRow {
  severity: string;
  message: string;
  operations: number;
}

export interface PathRow {
  op: string;
  /** A JSON Pointer with `*` for each array index. */
  path: string;
  operations: number;
}

export interface TimelinePoint extends Counts {
  /** ISO 8601. */
  start: string;
}

export interface Example {
  kind: 'would_block' | 'would_change' | 'failed';
  traceId: string;
  time: string;
  tool: string;
  caller: string;
  /** Why the step failed, if it did. */
  cause?: string;
  findings: readonly { severity: string; message?: string; path?: string }[];
  patch: readonly { op: string; path?: string; value?: unknown }[];
  waterfall: Waterfall;
}

/** What an interceptor did while it was enforced. */
export interface ActiveCounts {
  evaluated: number;
  blocked: number;
  changed: number;
  failed: number;
  failedOpen: number;
  latencyMs: Percentiles;
}

/** What it did in audit mode. */
export interface Trial extends Counts {
  failed: number;
  /** Of `wouldBlock`, those where only a failure would have blocked. */
  wouldBlockByFailure: number;
  skipped: number;
  /** Deferred, and never recorded. */
  missing: number;
  /** Single runs, not operations. `shed` includes those cut off by a shutdown. */
  runs: { finished: number; shed: number; missing: number };
  blockRate: Interval;
  /** What it adds to one operation: the sum of its runs. */
  latencyMs: Percentiles;
}

export interface Judgement {
  /** Null for an interceptor that never was in audit mode. */
  verdict: Verdict | null;
  reasons: string[];
  /** Further clean calls that would settle `not_enough_evidence`. Null otherwise, or if no number would. */
  callsNeeded: number | null;
}

export interface ReportEntry extends Trial, Judgement {
  service: string;
  name: string;
  version: string | null;
  configHash: string;
  type: InterceptorType;
  /** In the service's policy; `retired` if no policy in force has this version and config. */
  mode: 'audit' | 'canary' | 'active' | 'retired';
  enforcePercent: number | null;
  /** The config line that enforces it. Null if it is enforced already, or retired. */
  promote: string | null;
  byTool: BreakdownRow[];
  byCaller: BreakdownRow[];
  byFinding: FindingRow[];
  byPath: PathRow[];
  /** Whether it hooks `tools/call`. Null if no policy event says. */
  hooksTools: boolean | null;
  /** Null if no `tools/list` was seen. */
  unseenTools: string[] | null;
  timeline: { bucketMs: number; points: TimelinePoint[] };
  examples: Example[];
  active: ActiveCounts;
}

export interface Report {
  /** The least favourable verdict of those on trial, else of those promoted; `not_enough_evidence` if there is none. */
  verdict: Verdict;
  thresholds: Thresholds;
  /** When the first and last operations began. */
  from: string | null;
  to: string | null;
  operations: number;
  /** Limits of the evidence, in plain words. */
  warnings: string[];
  interceptors: ReportEntry[];
}
