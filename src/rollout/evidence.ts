import type { AuditStep } from '../audit/events.js';
import type { InterceptorType } from '../protocol/interceptor.js';
import { Breakdown, PairCounts } from './breakdown.js';
import { Examples, type Call } from './examples.js';
import type { ActiveCounts, ReportEntry, Trial } from './report-types.js';
import { Durations, wilson } from './statistics.js';
import { Timeline } from './timeline.js';

export const MAX_TOOL_NAMES = 5000;

export interface Identity {
  interceptor: string;
  version?: string;
  configHash: string;
  type: InterceptorType;
}

type Details = Pick<ReportEntry, 'byTool' | 'byCaller' | 'byFinding' | 'byPath' | 'timeline' | 'examples'>;

/** All that the log says about one version and config of one interceptor in one service. */
export class Evidence {
  /** Tools on which it ran, in either mode. */
  readonly toolsSeen = new Set<string>();
  /** It was in audit mode for some call, whether or not it ran. */
  audited = false;
  private readonly trial = { evaluated: 0, wouldBlock: 0, wouldChange: 0, failed: 0, wouldBlockByFailure: 0 };
  private readonly gaps = { skipped: 0, missing: 0 };
  private readonly runs = { finished: 0, shed: 0, missing: 0 };
  private readonly active = { evaluated: 0, blocked: 0, changed: 0, failed: 0, failedOpen: 0 };
  private readonly latency = { audit: new Durations(), active: new Durations() };
  private readonly byTool = new Breakdown();
  private readonly byCaller = new Breakdown();
  private readonly byFinding = new PairCounts();
  private readonly byPath = new PairCounts();
  private readonly timeline = new Timeline();
  private readonly examples = new Examples();

  constructor(readonly identity: Identity) {}

  /** Counts one call, given this interceptor's steps in it and how many more it owed. */
  add(call: Call, steps: readonly AuditStep[], missing: number): void {
    const audit: AuditStep[] = [];
    const active: AuditStep[] = [];
    let skipped = false;
    for (const step of steps) {
      if (step.outcome !== 'skipped') (step.mode === 'audit' ? audit : active).push(step);
      else if (step.mode === 'audit') {
        skipped = true;
        if (step.cause === 'shed' || step.cause === 'shutdown') this.runs.shed++;
      }
    }
    if (skipped) this.gaps.skipped++;
    if (missing > 0) this.gaps.missing++;
    this.runs.missing += missing;
    this.audited ||= skipped || missing > 0 || audit.length > 0;
    if (audit.length > 0) this.addAudit(call, audit);
    if (active.length > 0) this.addActive(active);
    if (call.isToolCall && audit.length + active.length > 0) this.noteTool(call.tool);
  }

  summary(): { trial: Trial; details: Details; active: ActiveCounts } {
    const blockRate = wilson(this.trial.wouldBlock, this.trial.evaluated);
    return {
      trial: { ...this.trial, ...this.gaps, runs: this.runs, blockRate, latencyMs: this.latency.audit.percentiles() },
      active: { ...this.active, latencyMs: this.latency.active.percentiles() },
      details: {
        byTool: this.byTool.summary(),
        byCaller: this.byCaller.summary(),
        byFinding: this.byFinding
          .summary()
          .map(({ kind, text, operations }) => ({ severity: kind, message: text, operations })),
        byPath: this.byPath.summary().map(({ kind, text, operations }) => ({ op: kind, path: text, operations })),
        timeline: this.timeline.summary(),
        examples: this.examples.summary(),
      },
    };
  }

  private noteTool(tool: string): void {
    if (this.toolsSeen.size < MAX_TOOL_NAMES) this.toolsSeen.add(tool);
  }

  private addAudit(call: Call, steps: readonly AuditStep[]): void {
    let denied = false;
    let wouldBlock = false;
    let wouldChange = false;
    let failed = false;
    let durationMs = 0;
    for (const step of steps) {
      wouldBlock ||= step.effect === 'would_block';
      denied ||= step.effect === 'would_block' && step.outcome !== 'failed';
      wouldChange ||= step.effect === 'would_change';
      failed ||= step.outcome === 'failed';
      durationMs += step.durationMs;
      this.addDetail(step, call.serial);
    }
    this.runs.finished += steps.length;
    this.trial.evaluated++;
    if (wouldBlock) this.trial.wouldBlock++;
    if (wouldBlock && !denied) this.trial.wouldBlockByFailure++;
    if (wouldChange) this.trial.wouldChange++;
    if (failed) this.trial.failed++;
    this.latency.audit.add(durationMs);
    this.byTool.add(call.tool, wouldBlock, wouldChange);
    this.byCaller.add(call.caller, wouldBlock, wouldChange);
    this.timeline.add(call.time, wouldBlock, wouldChange);
    const kind = wouldBlock ? 'would_block' : wouldChange ? 'would_change' : failed ? 'failed' : undefined;
    if (kind) this.examples.offer(kind, call, steps);
  }

  private addDetail({ outcome, cause, findings, patch }: AuditStep, serial: number): void {
    if (outcome === 'failed') this.byFinding.add('failure', cause ?? 'error', serial);
    for (const { severity, message } of findings) this.byFinding.add(severity, message ?? '(not captured)', serial);
    for (const { op, path } of patch ?? []) {
      this.byPath.add(op, path?.replace(/\/\d+(?=\/|$)/g, '/*') ?? '(not captured)', serial);
    }
  }

  private addActive(steps: readonly AuditStep[]): void {
    this.active.evaluated++;
    if (steps.some(({ effect }) => effect === 'blocked')) this.active.blocked++;
    if (steps.some(({ effect }) => effect === 'changed')) this.active.changed++;
    if (steps.some(({ effect }) => effect === 'failed_open')) this.active.failedOpen++;
    if (steps.some(({ outcome }) => outcome === 'failed')) this.active.failed++;
    this.latency.active.add(steps.reduce((sum, { durationMs }) => sum + durationMs, 0));
  }
}
