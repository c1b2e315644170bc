import { diag, DiagLogLevel, metrics, type DiagLogger } from '@opentelemetry/api';
import { diagLogLevelFromString, setGlobalErrorHandler } from '@opentelemetry/core';
import { defaultResource, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { within } from '../protocol/eventually.js';
import type { Logger } from '../protocol/logger.js';
import { VERSION } from '../protocol/version.js';
import { SCOPE } from './catalogue.js';
import { LazyContextManager } from './context-manager.js';
import { variable, type Destination, type Environment } from './destinations.js';
import { newSpanId, newTraceId } from './ids.js';
import { TalliedCounter } from './instruments.js';
import { createMetricReader } from './metric-reader.js';
import { createSpanExporter } from './span-exporter.js';
import { DROP_REASONS, MAX_EXPORTS_IN_FLIGHT, SpanQueue, type DropReason } from './span-queue.js';
import { throttle, type ThrottledLog } from './throttle.js';

const FIRST_EXPORT_MS = 1000;
const SPAN_FLUSH_MS = 1250;
const FINAL_FLUSH_MS = 1250;

export interface ExportOptions {
  readonly service: string;
  readonly traces?: Destination;
  readonly metrics?: Destination;
  readonly env: Environment;
  readonly logger: Logger;
  readonly followPromises?: boolean;
}

/** Starts the Node SDK with exactly the signals asked for. Returns the way to flush and stop it. */
export function startNodeSdk(options: ExportOptions): () => Promise<void> {
  const { env, logger } = options;
  const log = throttle(logger, 1);

  const onDrop = (reason: DropReason, count: number) => {
    dropped.series(reason).value += count;
    log('warn', reason, { reason, total: dropped.series(reason).value }, 'spans were dropped');
  };
  const spans =
    options.traces && new SpanQueue(createSpanExporter(options.traces, 2 * MAX_EXPORTS_IN_FLIGHT), env, onDrop);
  const reader = options.metrics && createMetricReader(options.metrics, env);
  // The default detectors would export the command line, which can hold the upstream's credentials.
  const identity = resourceFromAttributes({
    'service.name': options.service,
    'service.instance.id': randomUUID(),
    'telemetry.distro.name': SCOPE,
    'telemetry.distro.version': VERSION,
    'host.name': hostname(),
    'process.pid': process.pid,
  });
  const sdk = withoutConsoleLogger(
    () =>
      new NodeSDK({
        resource: defaultResource().merge(identity),
        resourceDetectors: [envDetector],
        contextManager: new LazyContextManager(options.followPromises ?? false),
        idGenerator: { generateTraceId: newTraceId, generateSpanId: newSpanId },
        // Left undefined, each of these exports to localhost.
        spanProcessors: spans ? [spans] : [],
        metricReaders: reader ? [reader] : [],
        logRecordProcessors: [],
      }),
  );
  const logLevel = diagLogLevelFromString(variable(env, 'OTEL_LOG_LEVEL')) ?? DiagLogLevel.WARN;
  diag.setLogger(diagnosticsTo(logger, log), { logLevel, suppressOverrideMessage: true });
  setGlobalErrorHandler((error) => log('warn', 'export', describe(error), 'telemetry export failed'));
  sdk.start();

  const dropped = new TalliedCounter(metrics.getMeter(SCOPE, VERSION), 'droppedSpans');
  for (const reason of DROP_REASONS) dropped.series(reason);
  // The counters' zeros should reach the backend before their first event does.
  const firstExport = setTimeout(() => void reader?.forceFlush().catch(() => {}), FIRST_EXPORT_MS).unref();

  return async () => {
    clearTimeout(firstExport);
    // Spans go first, so that the last metrics count those that were lost.
    if (spans) await settle(spans.forceFlush(), SPAN_FLUSH_MS);
    await settle(sdk.shutdown(), FINAL_FLUSH_MS);
    if (spans?.pending) logger.warn({ spans: spans.pending }, 'the collector did not take the last spans in time');
  };
}

/** Given `OTEL_LOG_LEVEL`, the SDK's constructor logs to stdout, where only JSON-RPC may go. */
function withoutConsoleLogger<Result>(construct: () => Result): Result {
  const level = process.env.OTEL_LOG_LEVEL;
  delete process.env.OTEL_LOG_LEVEL;
  try {
    return construct();
  } finally {
    if (level !== undefined) process.env.OTEL_LOG_LEVEL = level;
  }
}

/** Keeps the SDK's message and drops its other arguments, which can be whole batches and responses. */
function diagnosticsTo(logger: Logger, log: ThrottledLog): DiagLogger {
  const fields = { component: 'opentelemetry' };
  const problem = (message: string) => log('warn', String(message).slice(0, 40), fields, String(message));
  const detail = (message: string) => logger.debug(fields, String(message));
  return { error: problem, warn: problem, info: detail, debug: detail, verbose: detail };
}

function describe(error: unknown): object {
  const { code, message } = Object(error) as { code?: unknown; message?: unknown };
  return { code, detail: String(message).slice(0, 200) };
}

/** Waits for `work` to succeed or fail, but no longer than `limitMs`. Its failures have been logged already. */
function settle(work: Promise<unknown>, limitMs: number): Promise<void> {
  return within(limitMs, work).catch(() => {});
}
