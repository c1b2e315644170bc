import { context, ROOT_CONTEXT, TraceFlags } from '@opentelemetry/api';
import { ExportResultCode, globalErrorHandler, suppressTracing } from '@opentelemetry/core';
import type { ReadableSpan, SpanExporter, SpanProcessor } from '@opentelemetry/sdk-trace-base';
import { positiveVariable, type Environment } from './destinations.js';

export const DROP_REASONS = ['queue_full', 'export_failed'] as const;
export type DropReason = (typeof DROP_REASONS)[number];

export const MAX_EXPORTS_IN_FLIGHT = 32;

/**
 * Batches spans for export, and counts every one that it loses. The SDK's batch processor sends one batch per round
 * trip, which at a dozen spans a call would cap a proxy at some hundreds of calls a second.
 */
export class SpanQueue implements SpanProcessor {
  readonly #capacity: number;
  readonly #batchSize: number;
  readonly #delayMs: number;
  readonly #queued: ReadableSpan[] = [];
  readonly #flushes: (() => void)[] = [];
  #sending = 0;
  #exports = 0;
  /** Even a part of a batch should go. */
  #due = false;
  #timer: NodeJS.Timeout | undefined;
  #soon: NodeJS.Immediate | undefined;

  constructor(
    private readonly exporter: SpanExporter,
    env: Environment,
    private readonly onDrop: (reason: DropReason, count: number) => void,
  ) {
    this.#capacity = positiveVariable(env, 'OTEL_BSP_MAX_QUEUE_SIZE', 16_384);
    this.#batchSize = Math.min(this.#capacity, positiveVariable(env, 'OTEL_BSP_MAX_EXPORT_BATCH_SIZE', 512));
    this.#delayMs = positiveVariable(env, 'OTEL_BSP_SCHEDULE_DELAY', 1000);
  }

  /** Spans that have ended and are neither delivered nor dropped. */
  get pending(): number {
    return this.#queued.length + this.#sending;
  }

  onStart(): void {}

  onEnd(span: ReadableSpan): void {
    if (!(span.spanContext().traceFlags & TraceFlags.SAMPLED)) return;
    if (this.#queued.length >= this.#capacity) return this.onDrop('queue_full', 1);
    // Encoding waits until the call that ended this span has moved on.
    if (this.#queued.push(span) >= this.#batchSize) this.#sendSoon();
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#due = true;
      this.#send();
    }, this.#delayMs).unref();
  }

  /** Resolves once no span is pending. */
  forceFlush(): Promise<void> {
    return new Promise((resolve) => {
      this.#flushes.push(resolve);
      this.#send();
    });
  }

  async shutdown(): Promise<void> {
    await this.forceFlush();
    await this.exporter.shutdown();
  }

  #sendSoon(): void {
    if (this.#soon) return;
    this.#soon = setImmediate(() => {
      this.#soon = undefined;
      this.#send();
    });
  }

  #send(): void {
    const least = this.#due || this.#flushes.length > 0 ? 1 : this.#batchSize;
    while (this.#queued.length >= least && this.#exports < MAX_EXPORTS_IN_FLIGHT)
      this.#export(this.#queued.splice(0, this.#batchSize));
    if (this.#queued.length === 0) this.#due = false;
    if (this.pending === 0) for (const resolve of this.#flushes.splice(0)) resolve();
  }

  #export(spans: ReadableSpan[]): void {
    const count = spans.length;
    this.#exports++;
    this.#sending += count;
    const done = ({ code, error }: { code: unknown; error?: unknown }) => {
      this.#exports--;
      this.#sending -= count;
      if (error instanceof Error) globalErrorHandler(error);
      if (code !== ExportResultCode.SUCCESS) this.onDrop('export_failed', count);
      this.#sendSoon();
    };
    try {
      // No closure may hold `spans`: once encoded, a batch that waits for a slow collector costs only its bytes.
      context.with(suppressTracing(ROOT_CONTEXT), this.exporter.export.bind(this.exporter), undefined, spans, done);
    } catch (error) {
      done({ code: ExportResultCode.FAILED, error });
    }
  }
}
