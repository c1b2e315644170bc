import { TraceFlags } from '@opentelemetry/api';
import type { ReadableSpan, SpanExporter, SpanProcessor } from '@opentelemetry/sdk-trace-base';
import { positiveVariable, type Destination, type Environment } from './destinations.js';
import { EXPORTER_SUFFIX, load } from './packages.js';

export const DROP_REASONS = ['queue_full', 'export_failed'] as const;
export type DropReason = (typeof DROP_REASONS)[number];

/** The SDK's batch processor, sized for a dozen spans a call, with a count of every span that it loses. */
export class SpanQueue implements SpanProcessor {
  readonly #batches: SpanProcessor;
  readonly #capacity: number;
  #queued = 0;
  #sending = 0;

  constructor(
    { protocol, url }: Destination,
    env: Environment,
    private readonly onDrop: (reason: DropReason, count: number) => void,
  ) {
    const maxQueueSize = (this.#capacity = positiveVariable(env, 'OTEL_BSP_MAX_QUEUE_SIZE', 16_384));
    const maxExportBatchSize = Math.min(maxQueueSize, positiveVariable(env, 'OTEL_BSP_MAX_EXPORT_BATCH_SIZE', 512));
    const scheduledDelayMillis = positiveVariable(env, 'OTEL_BSP_SCHEDULE_DELAY', 1000);
    // A flush sends the whole queue at once.
    const concurrencyLimit = Math.ceil(maxQueueSize / maxExportBatchSize) + 2;
    const { OTLPTraceExporter } = load(`exporter-trace-otlp-${EXPORTER_SUFFIX[protocol]}`);
    const { BatchSpanProcessor } = load('sdk-trace-base');
    const exporter = this.#counted(new OTLPTraceExporter({ url, concurrencyLimit }));
    this.#batches = new BatchSpanProcessor(exporter, { maxQueueSize, maxExportBatchSize, scheduledDelayMillis });
  }

  /** Spans that have ended and are neither delivered nor dropped. */
  get pending(): number {
    return this.#queued + this.#sending;
  }

  onStart(): void {}

  onEnd(span: ReadableSpan): void {
    if (!(span.spanContext().traceFlags & TraceFlags.SAMPLED)) return;
    if (this.#queued >= this.#capacity) return this.onDrop('queue_full', 1);
    this.#queued++;
    this.#batches.onEnd(span);
  }

  forceFlush(): Promise<void> {
    return this.#batches.forceFlush();
  }

  shutdown(): Promise<void> {
    return this.#batches.shutdown();
  }

  #counted(exporter: SpanExporter): SpanExporter {
    const { ExportResultCode } = load('core');
    return {
      export: (spans, done) => {
        const count = spans.length;
        this.#queued -= count;
        this.#sending += count;
        exporter.export(spans, (result) => {
          this.#sending -= count;
          if (result.code !== ExportResultCode.SUCCESS) this.onDrop('export_failed', count);
          done(result);
        });
      },
      shutdown: () => exporter.shutdown(),
    };
  }
}
