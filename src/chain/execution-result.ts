import type { InterceptorType, Phase, Severity } from '../protocol/interceptor.js';
import type { Finding } from '../protocol/results.js';
import type { Decision } from './crossing.js';
import type { Cause, DecisionStatus, Effect, Outcome, StepRecord } from './records.js';

/** What one interceptor returned, with any keys of its own, and how the run was classified. */
export interface InterceptorRunResult {
  [key: string]: unknown;
  interceptor: string;
  type: InterceptorType;
  phase: Phase;
  durationMs: number;
  mode?: 'audit';
  valid?: boolean;
  severity?: Severity;
  messages?: readonly Finding[];
  modified?: boolean;
  payload?: unknown;
  info?: Record<string, unknown>;
  outcome: Outcome;
  cause?: Cause;
  effect: Effect;
}

/** The SEP's `ChainExecutionResult`. Only `success` lets a message through. */
export interface ChainExecutionResult {
  /** The SEP's four, or `cancelled` (by `signal`) or `audit_failed` (a strict log could not record it). */
  status: DecisionStatus;
  event: string;
  phase: Phase;
  results: InterceptorRunResult[];
  /** Deeply frozen. Present only on `success`. */
  finalPayload?: unknown;
  validationSummary: { errors: number; warnings: number; infos: number };
  totalDurationMs: number;
  abortedAt?: { interceptor: string; reason: string; type: 'validation' | 'mutation' | 'timeout' };
}

export function executionResultOf(
  { record, payload, blocker, everyStep = record.steps }: Decision,
  totalDurationMs: number,
): ChainExecutionResult {
  const { event, phase } = record.crossing;
  const ran = everyStep.filter((step) => step.outcome !== 'skipped');
  const severities = ran.flatMap(({ findings, outcome, severity }) =>
    findings.length === 0 && outcome === 'violated' ? [severity] : findings.map((finding) => finding.severity),
  );
  const count = (wanted: Severity): number => severities.filter((severity) => severity === wanted).length;
  return {
    status: record.status,
    event,
    phase,
    results: ran.map((step) => runResultOf(step, phase)),
    ...(record.status === 'success' && { finalPayload: payload }),
    validationSummary: { errors: count('error'), warnings: count('warn'), infos: count('info') },
    totalDurationMs,
    ...(blocker && { abortedAt: abortOf(blocker) }),
  };
}

function runResultOf(step: StepRecord, phase: Phase): InterceptorRunResult {
  const { subject, result, outcome, cause, effect, durationMs, findings, severity } = step;
  const { mode, messages, ...returned }: Record<string, unknown> = { ...result };
  return {
    ...returned,
    interceptor: subject.interceptor,
    type: subject.type,
    phase,
    durationMs,
    ...(subject.mode === 'audit' && { mode: 'audit' }),
    ...(messages !== undefined && { messages: findings }),
    ...(outcome === 'violated' && { severity }),
    ...(result &&
      subject.type === 'mutation' && { modified: outcome === 'mutated', payload: step.output ?? step.input }),
    outcome,
    ...(cause && { cause }),
    effect,
  };
}

function abortOf({ subject, cause, detail, findings }: StepRecord): NonNullable<ChainExecutionResult['abortedAt']> {
  const finding = findings.find(({ severity }) => severity === 'error') ?? findings[0];
  return {
    interceptor: subject.interceptor,
    reason: detail ?? finding?.message ?? 'the payload is not valid',
    type: cause === 'timeout' ? 'timeout' : subject.type,
  };
}
