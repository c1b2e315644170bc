import { plural } from '../protocol/plural.js';
import type { AuditEvent } from '../audit/events.js';
import { ConfigError } from '../protocol/errors.js';
import { compareText } from './breakdown.js';
import { formatCount, printable } from './format.js';
import { isCrossing, isDecision, OperationJoiner, type OperationEvents } from './operations.js';
import type { Report, ReportEntry, Thresholds } from './report-types.js';
import { ServiceEvidence } from './service-evidence.js';
import { decidingEntries, VERDICTS } from './verdict.js';

const MAX_ENTRIES = 5000;
/** What is still on trial is listed first. */
const STAGES = { audit: 0, canary: 0, active: 1, retired: 2 };

export interface ReportOptions {
  thresholds: Thresholds;
  /** Leaves out operations that began before this many milliseconds since the epoch. */
  since?: number;
}

/** Takes each event once, in the order of its stream. Memory does not grow with their number. */
export class ReportBuilder {
  private readonly services = new Map<string, ServiceEvidence>();
  private readonly joiner = new OperationJoiner((operation) => this.addOperation(operation));
  private readonly since: number;
  private entries = 0;
  private operations = 0;
  private lost = 0;
  private first = Infinity;
  private last = -Infinity;

  constructor(private readonly options: ReportOptions) {
    this.since = options.since ?? -Infinity;
  }

  add(event: AuditEvent): void {
    if (isCrossing(event)) {
      // A client lists tools once and then calls them for days, so a listing counts however old it is.
      if (isDecision(event) && event.data.tools)
        this.serviceOf(event).addTools(event.data.tools, event.data.toolsOmitted);
      this.joiner.add(event);
    } else if (event.type === 'sightline.policy.v1') {
      this.serviceOf(event).inPeriod ||= Date.parse(event.time) >= this.since;
    } else if (event.type === 'sightline.stream.v1' && event.data.kind === 'loss') {
      if (Date.parse(event.data.until) >= this.since) this.lost += event.data.count;
    }
    this.services.get(event.service)?.policies.add(event);
  }

  finish(): Report {
    this.joiner.flush();
    const { thresholds } = this.options;
    const interceptors = [...this.services.values()].flatMap((service) => service.entries(thresholds)).sort(byUrgency);
    const deciding = decidingEntries(interceptors);
    const timeOf = (time: number): string | null => (this.operations > 0 ? new Date(time).toISOString() : null);
    return {
      verdict: VERDICTS.find((each) => deciding.some(({ verdict }) => verdict === each)) ?? 'not_enough_evidence',
      thresholds,
      from: timeOf(this.first),
      to: timeOf(this.last),
      operations: this.operations,
      warnings: this.warnings(),
      interceptors,
    };
  }

  private addOperation(operation: OperationEvents): void {
    const [event] = operation.events;
    const { method, name, startedAt } = event.data.operation;
    const time = Date.parse(startedAt);
    if (time < this.since) return;
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time);
    const isToolCall = method === 'tools/call' && name !== undefined;
    const caller = event.data.principal?.id ?? '(unidentified)';
    const service = this.serviceOf(event);
    service.inPeriod = true;
    service.addCall({
      operation,
      serial: ++this.operations,
      time,
      tool: isToolCall ? name : method,
      isToolCall,
      caller,
    });
  }

  private serviceOf({ service: name }: AuditEvent): ServiceEvidence {
    let service = this.services.get(name);
    if (!service) {
      this.countEntry();
      this.services.set(name, (service = new ServiceEvidence(name, () => this.countEntry())));
    }
    return service;
  }

  private countEntry(): void {
    if (++this.entries <= MAX_ENTRIES) return;
    const limit = formatCount(MAX_ENTRIES);
    throw new ConfigError(`the log has over ${limit} services and interceptor configs; use --service or --since`);
  }

  private warnings(): string[] {
    const warnings = [];
    if (this.lost > 0) warnings.push(`The log says that it lost ${plural(this.lost, 'event')}: counts may be low.`);
    if (this.joiner.evicted > 0) {
      warnings.push(
        `${plural(this.joiner.evicted, 'call')} stayed open too long to wait for. Any that was answered later counts twice.`,
      );
    }
    for (const { service, inPeriod, hasMoreTools } of this.services.values()) {
      if (!inPeriod || !hasMoreTools) continue;
      warnings.push(
        `${printable(service, 60)} lists more tools than are kept: more may be unseen than are named here.`,
      );
    }
    return warnings;
  }
}

function byUrgency(a: ReportEntry, b: ReportEntry): number {
  const rank = ({ verdict, mode }: ReportEntry): number =>
    verdict === null ? 3 * VERDICTS.length : VERDICTS.indexOf(verdict) + STAGES[mode] * VERDICTS.length;
  return rank(a) - rank(b) || compareText(a.service, b.service) || compareText(a.name, b.name);
}
