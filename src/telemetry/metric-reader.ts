import { OTLPMetricExporter as GrpcExporter } from '@opentelemetry/exporter-metrics-otlp-grpc';
import { OTLPMetricExporter as JsonExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { InstrumentType, PeriodicExportingMetricReader, type IMetricReader } from '@opentelemetry/sdk-metrics';
import { positiveVariable, type Destination, type Environment } from './destinations.js';
import { keepHistogramsIn } from './instruments.js';
import { TalliedHistograms } from './tallied-histograms.js';

const EXPORTERS = { 'http/protobuf': ProtobufExporter, 'http/json': JsonExporter, grpc: GrpcExporter };

/** A reader that also takes over our histograms, from now on. */
export function createMetricReader({ protocol, url }: Destination, env: Environment): IMetricReader {
  const exporter = new EXPORTERS[protocol]({ url });
  const histograms = new TalliedHistograms(exporter.selectAggregationTemporality(InstrumentType.HISTOGRAM));
  keepHistogramsIn(histograms);
  const exportIntervalMillis = positiveVariable(env, 'OTEL_METRIC_EXPORT_INTERVAL', 15_000);
  return new PeriodicExportingMetricReader({
    exporter,
    metricProducers: [histograms],
    exportIntervalMillis,
    exportTimeoutMillis: Math.min(exportIntervalMillis, positiveVariable(env, 'OTEL_METRIC_EXPORT_TIMEOUT', 30_000)),
  });
}
