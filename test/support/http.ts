// A raw MCP HTTP client, and a scripted upstream on loopback.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startProxy } from './cli.js';

export const MODERN = '2026-07-28';
export const modernMeta = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
};
export const rpc = (message) => JSON.stringify({ jsonrpc: '2.0', ...message });

/** Resolves at the response's head. `body` grows as it arrives, and `done` resolves at its end. */
export async function open(url, { method = 'POST', headers = {}, message = undefined } = {}) {
  const outgoing = request(url, {
    method,
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json', ...headers },
  });
  outgoing.on('error', () => {}).end(typeof message === 'object' ? rpc(message) : message);
  const [response] = await once(outgoing, 'response');
  const isStream = response.headers['content-type'] === 'text/event-stream';
  const reply = {
    status: response.statusCode,
    headers: response.headers,
    body: '',
    messages: () =>
      (isStream ? [...reply.body.matchAll(/^data: (.+)\n/gm)].map(([, data]) => data) : [reply.body])
        .filter(Boolean)
        .map((data) => JSON.parse(data)),
    leave: () => outgoing.destroy(),
    response,
    done: new Promise((resolve) => response.on('close', () => resolve(reply))),
  };
  response
    .setEncoding('utf8')
    .on('data', (chunk) => (reply.body += chunk))
    .on('error', () => {});
  return reply;
}

export async function post(url, message, headers = {}) {
  const reply = await (await open(url, { message, headers })).done;
  return { ...reply, last: reply.messages().at(-1) };
}

export async function startHttpProxy(options = {}) {
  const proxy = startProxy({ ...options, flags: ['--listen', '127.0.0.1:0'] });
  const url = await proxy.url();
  const initialize = { id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {} } };
  return Object.assign(proxy, {
    mcp: url,
    initialize,
    async session(extra = {}) {
      const headers = { ...extra, 'mcp-session-id': (await post(url, initialize, extra)).headers['mcp-session-id'] };
      let lastId = 100;
      const call = (name, args = {}, id = ++lastId) =>
        post(url, { id, method: 'tools/call', params: { name, arguments: args } }, headers);
      return { headers, call, text: async (name, args = {}) => (await call(name, args)).last.result.content[0].text };
    },
  });
}

export function modernCall(id, name, args = {}, meta = {}) {
  const message = { id, method: 'tools/call', params: { name, arguments: args, _meta: { ...modernMeta, ...meta } } };
  return { message, headers: { 'mcp-protocol-version': MODERN, 'mcp-method': 'tools/call', 'mcp-name': name } };
}

/** `script` gets each request but `initialize`, with helpers to answer it. */
export async function startUpstream(script) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await readText(incoming);
    const message = body ? JSON.parse(body) : undefined;
    const seen = { method: incoming.method, headers: incoming.headers, body, message, closed: false };
    requests.push(seen);
    response.on('close', () => (seen.closed = true));
    const json = (reply, status = 200, headers = {}) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(rpc({ id: message?.id, ...reply }));
    const stream = (headers = {}) => response.writeHead(200, { 'content-type': 'text/event-stream', ...headers });
    if (message?.method === 'initialize')
      return json({ result: { protocolVersion: '2025-11-25' } }, 200, { 'mcp-session-id': `s${requests.length}` });
    if (incoming.method === 'DELETE' || (message && (message.id === undefined || !message.method)))
      return response.writeHead(202).end();
    script({ ...seen, json, stream, response });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, requests, stop };
}
