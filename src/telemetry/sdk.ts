import type { Logger } from '../protocol/logger.js';
import { destinationOf, type Environment } from './destinations.js';

export interface TelemetryOptions {
  /** `OTEL_SERVICE_NAME` wins. */
  readonly service: string;
  /** An OTLP base URL. The `OTEL_EXPORTER_OTLP_*` variables win. */
  readonly endpoint?: string;
  /** The process's environment. The SDK reads the sampler, headers and certificates from `process.env` itself. */
  readonly env: Environment;
  readonly logger: Logger;
  /** Keep a handler's span current across `await` from its first run, not its second. */
  readonly followPromises?: boolean;
}

export interface Telemetry {
  /** Flushes what it can within 2.5 s, and never rejects. A request to a slow collector may still be open. */
  shutdown(): Promise<void>;
}

/** Registers the OpenTelemetry SDK, unless there is nowhere to export to. Throws a `ConfigError` for a bad variable. */
export async function startTelemetry(options: TelemetryOptions): Promise<Telemetry> {
  const traces = destinationOf('traces', options);
  const metrics = destinationOf('metrics', options);
  if (!traces && !metrics) return { shutdown: () => Promise.resolve() };

  const { startNodeSdk } = await import('./node-sdk.js');
  const stop = startNodeSdk({ ...options, traces, metrics });
  let stopped: Promise<void> | undefined;
  return { shutdown: () => (stopped ??= stop()) };
}
