// The SDK's packages are CommonJS. `import` would also scan their source for export names, which slows start-up.
import { createRequire } from 'node:module';

interface Packages {
  'sdk-node': typeof import('@opentelemetry/sdk-node');
  'exporter-trace-otlp-proto': typeof import('@opentelemetry/exporter-trace-otlp-proto');
  'exporter-trace-otlp-http': typeof import('@opentelemetry/exporter-trace-otlp-http');
  'exporter-trace-otlp-grpc': typeof import('@opentelemetry/exporter-trace-otlp-grpc');
  'exporter-metrics-otlp-proto': typeof import('@opentelemetry/exporter-metrics-otlp-proto');
  'exporter-metrics-otlp-http': typeof import('@opentelemetry/exporter-metrics-otlp-http');
  'exporter-metrics-otlp-grpc': typeof import('@opentelemetry/exporter-metrics-otlp-grpc');
  core: typeof import('@opentelemetry/core');
  resources: typeof import('@opentelemetry/resources');
  'sdk-metrics': typeof import('@opentelemetry/sdk-metrics');
}

const require = createRequire(import.meta.url);

export function load<Name extends keyof Packages>(name: Name): Packages[Name] {
  return require(`@opentelemetry/${name}`) as Packages[Name];
}

export const EXPORTER_SUFFIX = { 'http/protobuf': 'proto', 'http/json': 'http', grpc: 'grpc' } as const;
