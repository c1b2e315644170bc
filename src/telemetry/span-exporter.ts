import { OTLPExporterBase } from '@opentelemetry/otlp-exporter-base';
import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from '@opentelemetry/otlp-exporter-base/node-http';
import { ProtobufTraceSerializer, TraceExporterMetricsHelper } from '@opentelemetry/otlp-transformer';
import { OTLPTraceExporter as GrpcExporter } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Destination } from './destinations.js';
import { SpanEncoder } from './span-encoder.js';

export function createSpanExporter({ protocol, url }: Destination, concurrencyLimit: number): SpanExporter {
  const options = { url, concurrencyLimit };
  if (protocol !== 'http/protobuf') return protocol === 'grpc' ? new GrpcExporter(options) : new JsonExporter(options);
  // The SDK's protobuf exporter, with its variables, transport and retries, around a faster encoder.
  const encoder = new SpanEncoder((spans) => ProtobufTraceSerializer.serializeRequest(spans));
  return new OTLPExporterBase(
    createOtlpHttpExportDelegate(
      convertLegacyHttpOptions(options, 'TRACES', 'v1/traces', { 'Content-Type': 'application/x-protobuf' }),
      { ...ProtobufTraceSerializer, serializeRequest: (spans: ReadableSpan[]) => encoder.encode(spans) },
      'otlp_http_span_exporter',
      TraceExporterMetricsHelper,
      undefined,
    ),
  );
}
