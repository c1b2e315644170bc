// A loopback server that stands in for other people's interceptor servers, written from their wire formats.
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { listen } from '../../src/http/listen.js';
import { silentLogger } from '../../src/protocol/logger.js';
import { connectInterceptors } from '../../src/remote/index.js';

export const hooks = [{ events: ['tools/call'], phase: 'request' }];
export const guard = { name: 'guard', type: 'validation', hooks };

/**
 * `list` and `invoke` get the params and `{ response, id }`. They return a result, or nothing when they have answered
 * by hand or mean to hang. `intercept` sees every message first, and returns true when it has answered.
 */
export async function startStandIn(behaviour) {
  const { speaks = 'mcp', port = 0, sse = false } = behaviour;
  const received = [];
  const methods = {
    'interceptors/list': (...args) => behaviour.list?.(...args) ?? { interceptors: behaviour.interceptors ?? [guard] },
    'interceptor/invoke': (...args) => behaviour.invoke(...args),
    ...(speaks === 'mcp' && {
      initialize: () => ({ protocolVersion: '2025-06-18', capabilities: {}, serverInfo: {} }),
    }),
  };
  const handle = async (request, response) => {
    const message = request.method === 'POST' ? await json(request) : { method: request.method };
    const { id, method, params } = message;
    received.push({ ...message, headers: request.headers });
    if (behaviour.intercept?.(message, request, response)) return;
    if (id === undefined) return response.writeHead(speaks === 'mcp' ? 202 : 204).end();
    const body = methods[method]
      ? { result: await methods[method](params, { response, id }) }
      : { error: { code: -32601, message: 'Method not found' } };
    if (!body.error && body.result === undefined) return;
    const text = JSON.stringify({ jsonrpc: '2.0', id, ...body });
    if (method === 'initialize' && speaks === 'mcp') response.setHeader('mcp-session-id', `session-${received.length}`);
    response.setHeader('content-type', sse ? 'text/event-stream' : 'application/json');
    response.end(sse ? `id: 0\ndata:\n\nevent: message\r\ndata: ${text}\r\n\r\n` : text);
  };
  const listener = await listen({ host: '127.0.0.1', port }, handle, silentLogger);
  const close = () => listener.close(0);
  onTestFinished(close);
  return {
    url: listener.url,
    port: Number(new URL(listener.url).port),
    close,
    sent: (method) => received.filter((message) => message.method === method),
  };
}

export async function connect(settings, options = {}) {
  const source = await connectInterceptors(settings, options);
  onTestFinished(() => source.close());
  return source;
}

export const trace = { traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`, baggage: 'tenant=blue' };

/** Calls a source's interceptor as a chain would. */
export function run(source, { name = source.interceptors[0].name, ...invocation } = {}, options = {}) {
  const operation = { id: 'op', method: 'tools/call', name: 'delete', startedAt: new Date().toISOString() };
  const context = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16), baggage: {}, operation };
  return source.interceptors
    .find((interceptor) => interceptor.name === name)
    .handler(
      { name, event: 'tools/call', phase: 'request', payload: { name: 'delete' }, config: {}, context, ...invocation },
      { signal: new AbortController().signal, trace, ...options },
    );
}

/** The cause with which a run fails, or `ok`. */
export const causeOf = (running) => running.then(() => 'ok').catch((error) => error.cause);
