// One operation as rows on a time axis, for the terminal and the page to draw.
import type { AuditStep, DecisionData, DeferredStep } from '../audit/events.js';
import { formatDuration } from './format.js';
import { isDecision, missingSteps, traceIdOf, type CrossingEvent, type OperationEvents } from './operations.js';

export type Tone = 'plain' | 'block' | 'change' | 'fail';

export interface WaterfallRow {
  kind: 'chain' | 'step' | 'upstream';
  label: string;
  /** An audit-mode step, which the caller did not wait for. */
  background: boolean;
  startMs: number;
  /** Null for what never ran. */
  durationMs: number | null;
  note: string;
  tone: Tone;
}

export interface Waterfall {
  traceId: string;
  service: string;
  subject: string;
  startedAt: string;
  /** What the caller waited. */
  durationMs: number;
  /** To the end of the last row, which may be later. */
  extentMs: number;
  result: string;
  /** The interceptor that the caller waited for longest. */
  slowest: { interceptor: string; durationMs: number } | null;
  rows: WaterfallRow[];
  rowsOmitted: number;
}

const MAX_ROWS = 80;

const REPLIES: Readonly<Record<string, string>> = {
  tool_error: 'tool error',
  interim: 'interim result',
  lost: 'connection lost',
};

/** What the caller waited, as far as the log shows. */
export function durationOf({ events }: OperationEvents): number {
  let end = 0;
  for (const event of events) if (isDecision(event)) end = Math.max(end, event.data.startMs + event.data.durationMs);
  return end;
}

export function waterfallOf(operation: OperationEvents): Waterfall {
  const [first] = operation.events;
  const decisions = operation.events.filter(isDecision);
  const shadows: CrossingEvent[] = operation.events.filter((event) => !isDecision(event));
  const rows: WaterfallRow[] = [];
  for (const decision of decisions) {
    const { data } = decision;
    const deferred = missingSteps({ ...operation, unsettled: operation.unsettled.filter((each) => each === decision) });
    const shadow = deferred.length === 0 && data.deferred.length > 0 ? takeShadow(shadows, data) : [];
    const steps = [...[...data.steps, ...shadow].map(stepRow), ...deferred.map((step) => missingRow(step, data))];
    if (data.upstreamMs !== undefined) rows.push(upstreamRow(data, data.upstreamMs));
    if (steps.length > 0) rows.push(chainRow(data), ...steps);
  }
  // Their decisions were pruned or lost.
  for (const shadow of shadows) rows.push(...shadow.data.steps.map(stepRow));
  const durationMs = durationOf(operation);
  return {
    traceId: traceIdOf(first),
    service: first.service,
    subject: first.subject ?? first.data.event,
    startedAt: first.data.operation.startedAt,
    durationMs,
    extentMs: rows.reduce((end, row) => Math.max(end, row.startMs + (row.durationMs ?? 0)), durationMs),
    result: resultOf(decisions.map(({ data }) => data)),
    slowest: slowestOf(decisions.flatMap(({ data }) => data.steps)),
    rows: rows.slice(0, MAX_ROWS),
    rowsOmitted: Math.max(0, rows.length - MAX_ROWS),
  };
}

/** Names the slowest interceptor, with its share of what the caller waited. */
export function blameOf({ slowest, durationMs }: Waterfall): string | undefined {
  if (!slowest) return undefined;
  const share = durationMs > 0 ? Math.min(100, Math.round((100 * slowest.durationMs) / durationMs)) : 0;
  return `${slowest.interceptor}, ${formatDuration(slowest.durationMs)} (${share}% of the call)`;
}

function takeShadow(shadows: CrossingEvent[], { event, phase }: DecisionData): AuditStep[] {
  const index = shadows.findIndex(({ data }) => data.event === event && data.phase === phase);
  return index < 0 ? [] : (shadows.splice(index, 1)[0]?.data.steps ?? []);
}

function chainRow({ event, operation, phase, startMs, durationMs, status }: DecisionData): WaterfallRow {
  const label = event === operation.method ? `chain ${phase}` : `chain ${phase} (${event})`;
  const passed = status === 'success';
  const note = passed ? '' : words(status);
  return { kind: 'chain', label, background: false, startMs, durationMs, note, tone: passed ? 'plain' : 'block' };
}

function upstreamRow({ startMs, reply = 'ok', httpStatus }: DecisionData, durationMs: number): WaterfallRow {
  const note = (REPLIES[reply] ?? reply) + (httpStatus === undefined ? '' : `, HTTP ${httpStatus}`);
  const tone = reply === 'ok' || reply === 'interim' ? 'plain' : 'fail';
  const start = Math.max(0, startMs - durationMs);
  return { kind: 'upstream', label: 'upstream', background: false, startMs: start, durationMs, note, tone };
}

function stepRow(step: AuditStep): WaterfallRow {
  const outcome = step.cause ? `${step.outcome} (${words(step.cause)})` : step.outcome;
  return {
    kind: 'step',
    label: labelOf(step),
    background: step.mode === 'audit',
    startMs: step.startMs,
    durationMs: step.outcome === 'skipped' ? null : step.durationMs,
    note: step.effect === 'none' ? outcome : `${outcome}, ${words(step.effect)}`,
    tone: toneOf(step),
  };
}

function missingRow(step: DeferredStep, { startMs }: DecisionData): WaterfallRow {
  const note = 'never recorded';
  return { kind: 'step', label: labelOf(step), background: true, startMs, durationMs: null, note, tone: 'fail' };
}

function labelOf({ type, interceptor }: DeferredStep): string {
  return `${type === 'mutation' ? 'mutate' : 'validate'} ${interceptor}`;
}

function toneOf({ effect, outcome }: AuditStep): Tone {
  if (effect === 'blocked' || effect === 'would_block') return 'block';
  if (effect === 'changed' || effect === 'would_change') return 'change';
  return outcome === 'failed' ? 'fail' : 'plain';
}

function resultOf(decisions: readonly DecisionData[]): string {
  const refused = decisions.find(({ status }) => status !== 'success');
  if (refused) return refused.blockedBy === undefined ? words(refused.status) : `blocked by ${refused.blockedBy}`;
  const reply = decisions.findLast(({ reply }) => reply !== undefined)?.reply;
  return reply === undefined ? 'no reply recorded' : (REPLIES[reply] ?? reply);
}

function slowestOf(steps: readonly AuditStep[]): Waterfall['slowest'] {
  const totals = new Map<string, number>();
  let slowest: Waterfall['slowest'] = null;
  for (const { interceptor, durationMs: stepMs, mode, outcome } of steps) {
    if (mode === 'audit' || outcome === 'skipped') continue;
    const durationMs = (totals.get(interceptor) ?? 0) + stepMs;
    totals.set(interceptor, durationMs);
    if (!slowest || durationMs > slowest.durationMs) slowest = { interceptor, durationMs };
  }
  return slowest;
}

function words(term: string): string {
  return term.replaceAll('_', ' ');
}
