// The Node SDK loads all of these itself, so choosing among them later would save nothing.
import { OTLPMetricExporter as GrpcMetrics } from '@opentelemetry/exporter-metrics-otlp-grpc';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as GrpcTraces } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraces } from '@opentelemetry/exporter-trace-otlp-proto';

export const TRACE_EXPORTERS = { 'http/protobuf': ProtobufTraces, 'http/json': JsonTraces, grpc: GrpcTraces };
export const METRIC_EXPORTERS = { 'http/protobuf': ProtobufMetrics, 'http/json': JsonMetrics, grpc: GrpcMetrics };
