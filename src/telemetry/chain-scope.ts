import { context, SpanKind, SpanStatusCode, type Span } from '@opentelemetry/api';
import { performance } from 'node:perf_hooks';
import type { ChainScope, ChainStart, StepScope } from '../chain/observer.js';
import type { DecisionRecord, StepRecord, StepSubject } from '../chain/records.js';
import type { TraceCarrier } from '../protocol/interceptor.js';
import type { CallTrace, TraceNode } from './call-trace.js';
import { KEY } from './catalogue.js';
import type { Metrics, PhaseSeries } from './metrics.js';
import type { Recorder } from './recorder.js';

/** What a chain needs of its operation. */
export interface ChainOwner {
  readonly call: CallTrace;
  readonly recorder: Recorder;
  readonly metrics: Metrics;
  /** A validator refused the message, so the error that the caller gets is not a fault. */
  violated: boolean;
}

const spanNames = new WeakMap<StepSubject, string>();

function spanNameOf(subject: StepSubject): string {
  let name = spanNames.get(subject);
  if (name === undefined) {
    name = `${subject.type === 'mutation' ? 'mutate' : 'validate'} ${subject.interceptor}`;
    spanNames.set(subject, name);
  }
  return name;
}

// Attributes are set one by one as a span ends: the SDK copies those given at the start three times.
export class ObservedChain implements ChainScope {
  readonly #series: PhaseSeries;

  constructor(
    private readonly owner: ChainOwner,
    private readonly node: TraceNode,
    private readonly start: ChainStart,
    /** `start.event`, made safe to show. */
    private readonly event: string,
  ) {
    this.#series = owner.metrics.phase(event, start.phase);
  }

  get traceparent(): string {
    return this.node.traceparent;
  }

  step(subject: StepSubject, at: number): StepScope {
    return new ObservedStep(this, this.#openStep(subject, at), at);
  }

  unstarted(record: StepRecord): void {
    const { recorder, metrics } = this.owner;
    try {
      metrics.step(this.#series, record, false);
      if (record.effect !== 'none') this.#markEffect(record);
      recorder.logStep(this.node.ids, this.event, this.start.phase, record);
    } catch (error) {
      recorder.fault(error);
    }
  }

  endStep(node: TraceNode, at: number, record: StepRecord): void {
    const { owner } = this;
    if (record.effect === 'blocked' && record.outcome === 'violated') owner.violated = true;
    try {
      owner.metrics.step(this.#series, record, true);
      if (node.span) this.#endStepSpan(node.span, at, record);
      owner.recorder.logStep(node.ids, this.event, this.start.phase, record);
    } catch (error) {
      owner.recorder.fault(error);
    }
  }

  end({ status, durationMs }: DecisionRecord): void {
    const { call, recorder, metrics } = this.owner;
    try {
      metrics.chain(this.#series, status, durationMs);
      const { span } = this.node;
      if (!span) return;
      this.#describe(span);
      span.setAttribute(KEY.status, status);
      // Every other failure is an error on the span of the step that failed.
      if (status === 'audit_failed') fail(span, status);
      span.end(call.time(this.start.at + durationMs));
    } catch (error) {
      recorder.fault(error);
    }
  }

  #openStep(subject: StepSubject, at: number): TraceNode {
    return this.node.child(spanNameOf(subject), subject.remote ? SpanKind.CLIENT : SpanKind.INTERNAL, at);
  }

  /** A tail sampler keeps traces by effect, so a step that has one must leave a mark even if it never started. */
  #markEffect(record: StepRecord): void {
    if (this.node.span?.isRecording()) {
      this.node.span.setAttribute(KEY.effect, record.effect);
      return;
    }
    const at = performance.now();
    const { span } = this.#openStep(record.subject, at);
    if (span) this.#endStepSpan(span, at, record);
  }

  #describe(span: Span): void {
    span.setAttribute(KEY.event, this.event);
    span.setAttribute(KEY.phase, this.start.phase);
    span.setAttribute(KEY.direction, this.start.direction);
  }

  #endStepSpan(span: Span, at: number, record: StepRecord): void {
    const { subject, outcome, cause, severity } = record;
    this.#describe(span);
    span.setAttribute(KEY.interceptor, subject.interceptor);
    span.setAttribute(KEY.type, subject.type);
    span.setAttribute(KEY.mode, subject.mode);
    span.setAttribute(KEY.failOpen, subject.failOpen);
    span.setAttribute(KEY.outcome, outcome);
    span.setAttribute(KEY.effect, record.effect);
    if (subject.version !== undefined) span.setAttribute(KEY.version, subject.version);
    if (cause !== undefined) span.setAttribute(KEY.cause, cause);
    if (severity !== undefined) span.setAttribute(KEY.severity, severity);
    if (outcome === 'failed') fail(span, cause ?? 'error');
    span.end(this.owner.call.time(at + record.durationMs));
  }
}

class ObservedStep implements StepScope {
  constructor(
    private readonly chain: ObservedChain,
    private readonly node: TraceNode,
    private readonly at: number,
  ) {}

  get spanId(): string {
    return this.node.ids.spanId;
  }

  get carrier(): TraceCarrier {
    return this.node.carrier;
  }

  run<T>(work: () => T): T {
    return context.with(this.node.context, work);
  }

  end(record: StepRecord): void {
    this.chain.endStep(this.node, this.at, record);
  }
}

function fail(span: Span, errorType: string): void {
  span.setAttribute(KEY.errorType, errorType);
  span.setStatus({ code: SpanStatusCode.ERROR });
}
