// An agent with an OpenTelemetry SDK of its own. It makes one call to the server that its arguments start.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';

const provider = new BasicTracerProvider({
  resource: resourceFromAttributes({ 'service.name': 'agent', 'process.pid': process.pid }),
  spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter())],
});
const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'agent', version: '1' });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const span = provider.getTracer('agent').startSpan('agent turn');
const { traceId, spanId } = span.spanContext();
await client.callTool({ name: 'delete', _meta: { traceparent: `00-${traceId}-${spanId}-01` } }).catch(() => {});
span.end();
await Promise.all([client.close(), provider.shutdown()]);
