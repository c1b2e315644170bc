import { metrics, type MeterProvider } from '@opentelemetry/api';
import type { Incident } from '../chain/observer.js';
import type { DecisionStatus, PolicyRecord, StepRecord, StepSubject } from '../chain/records.js';
import type { FailureCause } from '../protocol/errors.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import type { Mode, Phase, Severity } from '../protocol/interceptor.js';
import { VERSION } from '../protocol/version.js';
import { LABEL_LIMITS, SCOPE } from './catalogue.js';
import { GaugeMetrics } from './gauges.js';
import { DurationHistogram, TalliedCounter, type Durations, type LabelValues, type Tally } from './instruments.js';
import { LabelSet } from './label-set.js';

const SEVERITIES: readonly Severity[] = ['info', 'warn', 'error'];
const FAILURE_CAUSES: readonly FailureCause[] = ['timeout', 'error', 'unreachable', 'bad_result', 'circuit_open'];
const USUAL_METHODS = [...SEP_EVENTS, 'initialize', 'ping', 'server/discover'];
const USUAL_ERRORS = ['tool_error', 'cancelled', 'connection_error', '-32600', '-32601', '-32602', '-32603', '-32000'];

/** The series of one event and phase. Their labels are built once, not for each measurement. */
export interface PhaseSeries {
  readonly event: string;
  readonly phase: Phase;
  readonly chains: Partial<Record<DecisionStatus, Durations>>;
  readonly steps: WeakMap<StepSubject, StepSeries>;
}

interface StepSeries {
  readonly name: string;
  readonly durations: Durations;
  /** Of the runs that had no effect, which are nearly all of them. */
  quiet?: Tally;
}

/** Everything measured for one meter provider, shared by all the chains in the process. */
export class Metrics {
  readonly serverDuration: DurationHistogram;
  readonly clientDuration: DurationHistogram;
  readonly gauges: GaugeMetrics;
  readonly faults: Tally;
  readonly refusals: TalliedCounter;
  readonly #stepDuration: DurationHistogram;
  readonly #chainDuration: DurationHistogram;
  readonly #invocations: TalliedCounter;
  readonly #violations: TalliedCounter;
  readonly #failOpens: TalliedCounter;
  readonly #dropped: TalliedCounter;
  readonly #evictions: TalliedCounter;
  readonly #schemaBreaks: Tally;
  readonly #interceptors = new LabelSet(LABEL_LIMITS.interceptors);
  readonly #methods = new LabelSet(LABEL_LIMITS.methods, USUAL_METHODS);
  readonly #names = new LabelSet(LABEL_LIMITS.names);
  readonly #errors = new LabelSet(LABEL_LIMITS.errors, USUAL_ERRORS);
  readonly #phases = { request: new Map<string, PhaseSeries>(), response: new Map<string, PhaseSeries>() };

  constructor(readonly provider: MeterProvider) {
    const meter = provider.getMeter(SCOPE, VERSION);
    this.serverDuration = new DurationHistogram(meter, 'serverDuration');
    this.clientDuration = new DurationHistogram(meter, 'clientDuration');
    this.#stepDuration = new DurationHistogram(meter, 'stepDuration');
    this.#chainDuration = new DurationHistogram(meter, 'chainDuration');
    this.#invocations = new TalliedCounter(meter, 'invocations');
    this.#violations = new TalliedCounter(meter, 'violations');
    this.#failOpens = new TalliedCounter(meter, 'failOpens');
    this.refusals = new TalliedCounter(meter, 'refusals');
    this.#dropped = new TalliedCounter(meter, 'droppedMessages');
    this.#evictions = new TalliedCounter(meter, 'evictions');
    this.#schemaBreaks = new TalliedCounter(meter, 'schemaBreaks').series();
    this.faults = new TalliedCounter(meter, 'faults').series();
    this.gauges = new GaugeMetrics(meter, this.#interceptors);
  }

  /** Exports zeros for what may happen under a policy: `increase()` cannot see a series' first value. */
  expect(policy: PolicyRecord): void {
    for (const { interceptor, type, mode, enforcePercent } of policy.interceptors) {
      const name = this.#interceptors.label(interceptor);
      for (const cause of FAILURE_CAUSES) this.#failOpens.series(name, cause);
      if (type !== 'validation') continue;
      const modes: Mode[] = enforcePercent === undefined ? [mode] : ['active', 'audit'];
      for (const each of modes) for (const severity of SEVERITIES) this.#violations.series(name, each, severity);
    }
  }

  phase(event: string, phase: Phase): PhaseSeries {
    const label = this.#methods.label(event);
    let series = this.#phases[phase].get(label);
    if (!series) this.#phases[phase].set(label, (series = { event: label, phase, chains: {}, steps: new WeakMap() }));
    return series;
  }

  chain({ event, phase, chains }: PhaseSeries, status: DecisionStatus, durationMs: number): void {
    (chains[status] ??= this.#chainDuration.series(event, phase, status)).record(durationMs / 1000);
  }

  step({ event, phase, steps }: PhaseSeries, record: StepRecord, started: boolean): void {
    const { subject, outcome, effect, cause } = record;
    let series = steps.get(subject);
    if (!series) {
      const name = this.#interceptors.label(subject.interceptor);
      series = { name, durations: this.#stepDuration.series(name, event, phase, subject.mode) };
      steps.set(subject, series);
    }
    const { name } = series;
    if (started && outcome !== 'skipped') series.durations.record(record.durationMs / 1000);

    if (outcome === 'passed' || outcome === 'unchanged') {
      (series.quiet ??= this.#invocations.series(name, event, phase, subject.mode, outcome, effect, cause)).value++;
      return;
    }
    this.#invocations.series(name, event, phase, subject.mode, outcome, effect, cause).value++;
    if (outcome === 'violated') this.#violations.series(name, subject.mode, record.severity ?? 'error').value++;
    if (effect === 'failed_open') this.#failOpens.series(name, cause).value++;
  }

  operationLabels(method: string, name: string | undefined, errorType: string | undefined): LabelValues {
    const failed = errorType !== undefined;
    const label = name === undefined ? undefined : this.#names.label(name, failed);
    return [
      this.#methods.label(method, failed),
      method === 'tools/call' ? label : undefined,
      method === 'prompts/get' ? label : undefined,
      errorType && this.#errors.label(errorType),
    ];
  }

  incident(incident: Incident): void {
    if (incident.kind === 'evicted') this.#evictions.series(incident.table).value++;
    else if (incident.kind === 'dropped') this.#dropped.series(incident.reason).value++;
    else this.#schemaBreaks.value++;
  }
}

let current: Metrics | undefined;

/** Instruments made before a provider is registered stay no-ops, so they are made again when it changes. */
export function currentMetrics(): Metrics {
  const provider = metrics.getMeterProvider();
  if (current?.provider !== provider) current = new Metrics(provider);
  return current;
}
