import { OTLPExporterBase } from '@opentelemetry/otlp-exporter-base';
import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from '@opentelemetry/otlp-exporter-base/node-http';
import { ProtobufTraceSerializer, TraceExporterMetricsHelper } from '@opentelemetry/otlp-transformer';
import { OTLPTraceExporter as GrpcExporter } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Destination } from './destinations.js';
import { SpanEncoder } from './span-encoder.js';

const IDLE_CONNECTION_MS = 5000;

export function createSpanExporter({ protocol, url }: Destination, concurrencyLimit: number): SpanExporter {
  const options = { url, concurrencyLimit };
  if (protocol === 'grpc') return new GrpcExporter(options);
  const http = convertLegacyHttpOptions(options, 'TRACES', 'v1/traces', { 'Content-Type': 'application/x-protobuf' });
  const agentFactory: typeof http.agentFactory = async (scheme) => {
    const agent = await http.agentFactory(scheme);
    // Catching up after an outage opens many connections, and the SDK's agent would keep them all for good.
    Object.assign((agent as unknown as { options: object }).options, { timeout: IDLE_CONNECTION_MS });
    return agent;
  };
  if (protocol === 'http/json') return new JsonExporter({ ...options, httpAgentOptions: agentFactory });
  // The SDK's protobuf exporter, with its variables, transport and retries, around a faster encoder.
  const encoder = new SpanEncoder((spans) => ProtobufTraceSerializer.serializeRequest(spans));
  return new OTLPExporterBase(
    createOtlpHttpExportDelegate(
      { ...http, agentFactory },
      { ...ProtobufTraceSerializer, serializeRequest: (spans: ReadableSpan[]) => encoder.encode(spans) },
      'otlp_http_span_exporter',
      TraceExporterMetricsHelper,
      undefined,
    ),
  );
}
