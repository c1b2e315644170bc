// The cheapest possible MCP server, with one tool, `echo`, so that the load reaches the proxy under test.
// It serves stdio, or HTTP with `--port N`, answering in JSON or, with `--sse`, as an event stream.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { parseArgs } from 'node:util';
import { onBody, onLines } from './streams.mjs';

const { port, sse } = parseArgs({ options: { port: { type: 'string' }, sse: { type: 'boolean' } } }).values;

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'echo', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [{ name: 'echo', inputSchema: { type: 'object' } }] }),
  'tools/call': ({ arguments: { text, serial } }) => ({
    content: [{ type: 'text', text }],
    structuredContent: { serial },
  }),
};

function answer({ id, method, params }) {
  if (id === undefined) return undefined;
  const result = METHODS[method]?.(params);
  const error = result ? undefined : { code: -32601, message: 'Method not found' };
  return JSON.stringify({ jsonrpc: '2.0', id, result, error });
}

function serve(request, response) {
  if (request.method !== 'POST') return void response.writeHead(request.method === 'DELETE' ? 200 : 405).end();
  onBody(request, (body) => {
    const message = JSON.parse(body);
    const reply = answer(message);
    if (!reply) return void response.writeHead(202).end();
    if (message.method === 'initialize') response.setHeader('mcp-session-id', randomUUID());
    response.setHeader('content-type', sse ? 'text/event-stream' : 'application/json');
    response.end(sse ? `event: message\ndata: ${reply}\n\n` : reply);
  });
}

if (port) {
  createServer({ keepAliveTimeout: 60_000 }, serve).listen(Number(port), '127.0.0.1');
} else {
  onLines(process.stdin, (line) => {
    const reply = answer(JSON.parse(line));
    if (reply) process.stdout.write(`${reply}\n`);
  });
}
