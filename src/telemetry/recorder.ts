import { createNoopMeter, type SpanContext } from '@opentelemetry/api';
import type { PolicyRecord, RefusalRecord, StepRecord } from '../chain/records.js';
import type { Phase } from '../protocol/interceptor.js';
import type { Logger } from '../protocol/logger.js';
import { currentMetrics, Metrics } from './metrics.js';
import { throttle, type ThrottledLog } from './throttle.js';

const LINES_PER_WINDOW = 10;

/** Where one observer's metrics and log lines go. Only fields named here reach the log. */
export class Recorder {
  readonly #log: ThrottledLog;
  #metrics = new Metrics({ getMeter: createNoopMeter });
  #policy: PolicyRecord | undefined;

  constructor(private readonly logger: Logger) {
    this.#log = throttle(logger, LINES_PER_WINDOW);
  }

  get metrics(): Metrics {
    try {
      const metrics = currentMetrics();
      if (metrics !== this.#metrics && this.#policy) metrics.expect(this.#policy);
      this.#metrics = metrics;
    } catch (error) {
      this.fault(error);
    }
    return this.#metrics;
  }

  readonly fault = (error: unknown): void => {
    this.#metrics.faults.value++;
    try {
      this.#log('warn', 'fault', { error: error instanceof Error ? error.name : typeof error }, 'telemetry failed');
    } catch {
      // The logger is what is broken, and the fault has been counted.
    }
  };

  policy(record: PolicyRecord): void {
    this.#policy = record;
    this.metrics.expect(record);
    const { policyHash, reason } = record;
    this.logger.debug({ policyHash, reason, interceptors: record.interceptors.length }, 'policy in effect');
  }

  refusal({ reason, detail, from }: RefusalRecord): void {
    this.metrics.refusals.series(reason).value++;
    this.#log('warn', `refusal ${reason}`, { reason, detail, from }, 'message refused');
  }

  logStep(ids: SpanContext, event: string, phase: Phase, record: StepRecord): void {
    const { subject, outcome, cause, effect } = record;
    const fields = {
      trace_id: ids.traceId,
      span_id: ids.spanId,
      interceptor: subject.interceptor,
      event,
      phase,
      mode: subject.mode,
      outcome,
      cause,
      effect,
      severity: record.severity,
      durationMs: Math.round(record.durationMs * 1000) / 1000,
      detail: record.detail,
    };
    if (outcome === 'failed') this.#log('warn', `${cause} ${subject.interceptor}`, fields, 'interceptor failed');
    else if (effect === 'blocked') this.#log('info', `blocked ${subject.interceptor}`, fields, 'message blocked');
    else this.logger.debug(fields, outcome === 'skipped' ? 'interceptor skipped' : 'interceptor ran');
  }
}
