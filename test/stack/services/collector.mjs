// The OpenTelemetry Collector, built from Go modules with just the components that the shipped config names.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachedProgram, freeAddresses, go, startProgram } from './collector-tools.mjs';

// The version that docker-compose.yml pins.
export const COLLECTOR_VERSION = '0.159.0';
const VERSION = `v${COLLECTOR_VERSION}`;
const CONFIG = fileURLToPath(new URL('../../../collectors/otel-collector.yaml', import.meta.url));

const core = (path) => ({ gomod: `go.opentelemetry.io/collector/${path} ${VERSION}` });
const contrib = (path) => ({ gomod: `github.com/open-telemetry/opentelemetry-collector-contrib/${path} ${VERSION}` });

const MANIFEST = {
  dist: { name: 'otelcol', output_path: 'source' },
  receivers: [core('receiver/otlpreceiver')],
  processors: [core('processor/memorylimiterprocessor'), contrib('processor/tailsamplingprocessor')],
  connectors: [contrib('connector/spanmetricsconnector')],
  exporters: [core('exporter/otlpexporter'), contrib('exporter/prometheusexporter')],
};

export function installCollector() {
  return cachedProgram(`otelcol-${VERSION}`, async (folder, output) => {
    writeFileSync(join(folder, 'manifest.yaml'), JSON.stringify(MANIFEST));
    const builder = `go.opentelemetry.io/collector/cmd/builder@${VERSION}`;
    await go(folder, 'run', builder, '--config=manifest.yaml', '--skip-compilation');
    await go(join(folder, 'source'), 'build', '-o', output, '.');
  });
}

/** Runs the shipped config with only its addresses replaced. `jaeger` is where traces go, as `host:port`. */
export async function startCollector({ jaeger }) {
  const [http, grpc, metrics, self] = await freeAddresses(4);
  const [selfHost, selfPort] = self.split(':');
  const server = await startProgram(await installCollector(), [`--config=${CONFIG}`], {
    readyUrl: `http://${metrics}/metrics`,
    env: {
      OTLP_HTTP_ADDRESS: http,
      OTLP_GRPC_ADDRESS: grpc,
      METRICS_ADDRESS: metrics,
      SELF_METRICS_HOST: selfHost,
      SELF_METRICS_PORT: selfPort,
      JAEGER_ADDRESS: jaeger,
    },
  });
  return {
    ...server,
    endpoint: `http://${http}`,
    grpcEndpoint: `http://${grpc}`,
    metricsAddress: metrics,
    selfMetricsAddress: self,
  };
}
