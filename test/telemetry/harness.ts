import { context, metrics, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { afterEach } from 'vitest';
import { LazyContextManager } from '../../src/telemetry/context-manager.js';

export const TRACE_ID = 'a1'.repeat(16);
export const SPAN_ID = 'b2'.repeat(8);
export const TRACEPARENT = `00-${TRACE_ID}-${SPAN_ID}-01`;

afterEach(() => [trace, metrics, context].forEach((api) => api.disable()));

class OnDemandReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** Registers a real SDK that keeps everything in memory. */
export function registerSdk({ sampler = undefined, spanProcessors = [] } = {}) {
  const exporter = new InMemorySpanExporter();
  const reader = new OnDemandReader();
  const processors = [new SimpleSpanProcessor(exporter), ...spanProcessors];
  trace.setGlobalTracerProvider(new BasicTracerProvider({ ...(sampler && { sampler }), spanProcessors: processors }));
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  context.setGlobalContextManager(new LazyContextManager(true));

  const collect = async () => (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
  const points = async (name) => (await collect()).find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [];
  return {
    spans: () => exporter.getFinishedSpans(),
    span: (name) => exporter.getFinishedSpans().find((span) => span.name === name),
    collect,
    points,
    /** Undefined when the metric has no series. */
    async total(name) {
      const values = (await points(name)).map(({ value }) => value.count ?? value);
      return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
    },
  };
}

export function keptLogger() {
  const lines = [];
  const at = (level) => (fields, message) => lines.push({ level, message, ...fields });
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

export const SUBJECT = { interceptor: 'guard', type: 'validation', mode: 'active', failOpen: false, remote: false };

export const step = (fields = {}) => ({
  subject: SUBJECT,
  outcome: 'passed',
  effect: 'none',
  durationMs: 2,
  ...fields,
});

export function begin(observer, start = {}) {
  return observer.operation({ kind: 'relay', method: 'tools/call', name: 'echo', at: performance.now(), ...start });
}

export function openChain(operation, event = 'tools/call') {
  return operation.chain({ event, phase: 'request', direction: 'sending', at: performance.now() });
}

/** One call with one step. Returns what would go upstream, and what the handler saw. */
export function observeCall(observer, { start = {}, record = step(), end = {}, work = () => {} } = {}) {
  const operation = begin(observer, start);
  const chain = openChain(operation, start.event ?? start.method);
  const scope = chain.step(record.subject, performance.now());
  const seen = scope.run(work);
  scope.end(record);
  chain.end({ status: 'success', durationMs: 3 });
  const upstream = operation.upstream({});
  upstream.end(end);
  operation.end(end);
  return { operation, scope, seen, carrier: upstream.carrier };
}
