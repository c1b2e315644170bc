import type { AuditStep, PolicyEntry } from '../audit/events.js';
import { hooksEvent } from '../protocol/hooks.js';
import { PHASES } from '../protocol/interceptor.js';
import { compareText } from './breakdown.js';
import { Evidence, MAX_TOOL_NAMES, type Identity } from './evidence.js';
import type { Call } from './examples.js';
import { missingSteps } from './operations.js';
import { PoliciesInForce } from './policies-in-force.js';
import type { ReportEntry, Thresholds } from './report-types.js';
import { judge } from './verdict.js';

/** All that the log says about one service: its interceptors, its upstream's tools and its policies. */
export class ServiceEvidence {
  /** Something happened within the period of the report. */
  inPeriod = false;
  /** The upstream lists more tools than the log, or this report, keeps. */
  hasMoreTools = false;
  readonly policies = new PoliciesInForce();
  private readonly byConfigHash = new Map<string, Evidence[]>();
  private toolsListed?: Set<string>;

  /** `onNewEntry` may throw, to bound their number. */
  constructor(
    readonly service: string,
    private readonly onNewEntry: () => void,
  ) {}

  addTools(tools: readonly string[], omitted = 0): void {
    this.toolsListed ??= new Set();
    for (const tool of tools) if (this.toolsListed.size < MAX_TOOL_NAMES) this.toolsListed.add(tool);
    this.hasMoreTools ||= omitted > 0 || this.toolsListed.size >= MAX_TOOL_NAMES;
  }

  addCall(call: Call): void {
    const parts: { evidence: Evidence; steps: AuditStep[]; missing: number }[] = [];
    const partOf = (identity: Identity): (typeof parts)[number] => {
      const evidence = this.evidenceOf(identity);
      let part = parts.find((each) => each.evidence === evidence);
      if (!part) parts.push((part = { evidence, steps: [], missing: 0 }));
      return part;
    };
    for (const { data } of call.operation.events) for (const step of data.steps) partOf(step).steps.push(step);
    for (const step of missingSteps(call.operation)) partOf(step).missing++;
    for (const { evidence, steps, missing } of parts) evidence.add(call, steps, missing);
  }

  /** An interceptor in a policy in force has an entry even if no call reached it. */
  entries(thresholds: Thresholds): ReportEntry[] {
    if (!this.inPeriod) return [];
    const policies = this.policies.list().map(({ data }) => data);
    const listed = policies.flatMap(({ interceptors }) => interceptors);
    const current = new Map(listed.map((entry) => [this.evidenceOf(entry), entry]));
    const isWhole = policies.length > 0 && !policies.some(({ truncated }) => truncated);
    return [...this.byConfigHash.values()].flat().map((evidence) => {
      const { interceptor, version, configHash, type } = evidence.identity;
      const { trial, active, details } = evidence.summary();
      const policy = current.get(evidence);
      const mode = policy ? modeOf(policy) : isWhole ? 'retired' : modeFromRuns(evidence, active.evaluated);
      const onTrial = evidence.audited || mode === 'audit';
      return {
        service: this.service,
        name: interceptor,
        version: version ?? null,
        configHash,
        type,
        mode,
        enforcePercent: policy?.enforcePercent ?? null,
        ...(onTrial ? judge(trial, thresholds) : { verdict: null, reasons: [], callsNeeded: null }),
        promote: mode === 'audit' ? 'mode: active' : mode === 'canary' ? 'enforcePercent: 100' : null,
        ...trial,
        active,
        hooksTools: policy ? PHASES.some((phase) => hooksEvent(policy.hooks, 'tools/call', phase)) : null,
        unseenTools: this.unseenTools(evidence),
        ...details,
      };
    });
  }

  private unseenTools({ toolsSeen }: Evidence): string[] | null {
    return this.toolsListed ? [...this.toolsListed].filter((tool) => !toolsSeen.has(tool)).sort(compareText) : null;
  }

  private evidenceOf({ interceptor, version, configHash, type }: Identity): Evidence {
    const candidates = this.byConfigHash.get(configHash) ?? [];
    for (const each of candidates) {
      if (each.identity.interceptor === interceptor && each.identity.version === version) return each;
    }
    this.onNewEntry();
    const evidence = new Evidence({ interceptor, version, configHash, type });
    this.byConfigHash.set(configHash, [...candidates, evidence]);
    return evidence;
  }
}

function modeFromRuns({ audited }: Evidence, enforcedCalls: number): ReportEntry['mode'] {
  return audited && enforcedCalls === 0 ? 'audit' : 'active';
}

function modeOf({ mode, enforcePercent = 100 }: PolicyEntry): ReportEntry['mode'] {
  return enforcePercent < 100 ? 'canary' : mode;
}
