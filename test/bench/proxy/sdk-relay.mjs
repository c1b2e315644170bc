// A relay made of the SDK's Client and Server, with their defaults. `[--port N] (--upstream URL | -- COMMAND…)`
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { parseArgs } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const options = { port: { type: 'string' }, upstream: { type: 'string' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const info = { name: 'sdk-relay', version: '1.0.0' };

const client = new Client(info);
await client.connect(
  values.upstream
    ? new StreamableHTTPClientTransport(new URL(values.upstream))
    : new StdioClientTransport({ command: positionals[0], args: positionals.slice(1) }),
);
const server = new Server(info, { capabilities: { tools: {} } });
server.setRequestHandler(CallToolRequestSchema, ({ params }) => client.callTool(params));

if (values.port) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  createServer({ keepAliveTimeout: 60_000 }, (request, response) => transport.handleRequest(request, response)).listen(
    Number(values.port),
    '127.0.0.1',
  );
} else {
  await server.connect(new StdioServerTransport());
  process.stdin.on('end', () => client.close());
}
