// Jaeger 2 with its in-memory store, built from Go modules.
import { fileURLToPath } from 'node:url';
import { cachedProgram, freeAddresses, go, startProgram } from './collector-tools.mjs';

// Go can fetch only the 1.x tags. Their `cmd/jaeger` is Jaeger 2.
const VERSION = 'v1.75.0';
const PACKAGE = 'github.com/jaegertracing/jaeger/cmd/jaeger';
const CONFIG = fileURLToPath(new URL('../../../collectors/jaeger.yaml', import.meta.url));

export function installJaeger() {
  return cachedProgram(`jaeger-${VERSION}`, async (folder, output) => {
    await go(folder, 'mod', 'init', 'scratch');
    await go(folder, 'get', `${PACKAGE}@${VERSION}`);
    await go(folder, 'build', '-o', output, PACKAGE);
  });
}

/** Runs the shipped config with only its addresses replaced. */
export async function startJaeger() {
  const [otlp, query, queryGrpc] = await freeAddresses(3);
  const url = `http://${query}`;
  const server = await startProgram(await installJaeger(), [`--config=${CONFIG}`], {
    readyUrl: `${url}/api/v3/services`,
    env: { OTLP_GRPC_ADDRESS: otlp, QUERY_HTTP_ADDRESS: query, QUERY_GRPC_ADDRESS: queryGrpc },
  });

  async function spansAt(path) {
    const response = await fetch(`${url}/api/v3/${path}`);
    const text = await response.text();
    if (response.status === 404) return [];
    if (!response.ok) throw new Error(`Jaeger answered ${response.status}: ${text}`);
    return (JSON.parse(text).result.resourceSpans ?? [])
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans))
      .map(({ name, traceId, spanId, parentSpanId, startTimeUnixNano, endTimeUnixNano }) => ({
        name,
        traceId,
        spanId,
        parentSpanId,
        durationMs: Number(BigInt(endTimeUnixNano) - BigInt(startTimeUnixNano)) / 1e6,
      }));
  }

  return {
    ...server,
    url,
    otlpAddress: otlp,
    trace: (traceId) => spansAt(`traces/${traceId}`),
    /** The spans of the last hour's traces that match, such as `{ service_name, duration_min }`. */
    search(query) {
      const now = Date.now();
      const range = {
        start_time_min: new Date(now - 3.6e6).toISOString(),
        start_time_max: new Date(now).toISOString(),
      };
      const all = Object.entries({ ...range, num_traces: 1000, ...query });
      return spansAt(`traces?${new URLSearchParams(all.map(([key, value]) => [`query.${key}`, value]))}`);
    },
  };
}
