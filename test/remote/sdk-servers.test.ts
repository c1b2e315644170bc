import { toNodeHandler } from '@modelcontextprotocol/node';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer as McpServer2 } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../src/http/listen.js';
import { silentLogger } from '../../src/protocol/logger.js';
import { openSource } from '../../src/remote/source.js';
import { hostInterceptors } from '../../src/server/index.js';
import { hanging, mirror, noDeletes, stamp } from '../server/interceptors.js';
import { causeOf, connect, run } from './stand-in.js';

function hosting(ServerClass, interceptors) {
  const server = new ServerClass({ name: 'test', version: '1' });
  hostInterceptors(server, interceptors);
  return server;
}

async function overHttp(handler) {
  const listener = await listen({ host: '127.0.0.1', port: 0 }, handler, silentLogger);
  onTestFinished(() => listener.close(0));
  return { endpoint: listener.url };
}

const inMemory = (server) => async () => {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  return near;
};

test.each([
  [
    'a 1.x server with a session',
    async (interceptors) => {
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => 'session' });
      await hosting(McpServer, interceptors).connect(transport);
      return overHttp((request, response) => transport.handleRequest(request, response));
    },
  ],
  [
    'a 2.x server that speaks only 2026-07-28',
    (interceptors) =>
      overHttp(toNodeHandler(createMcpHandler(() => hosting(McpServer2, interceptors), { legacy: 'reject' }))),
  ],
  ['an SDK transport of our own', (interceptors) => ({ transport: inMemory(hosting(McpServer, interceptors)) })],
])('%s validates, mutates and hears a cancellation', async (_name, start) => {
  const { interceptor, signals } = hanging();
  const source = await connect(await start([noDeletes, stamp, mirror, interceptor]));
  expect(source.failure).toBeUndefined();
  expect(await run(source)).toMatchObject({ valid: false, severity: 'error' });
  expect((await run(source, { name: 'stamp' })).payload).toEqual({ name: 'delete', stamped: true });
  expect((await run(source, { name: 'mirror' })).info.context.traceId).toBe('a'.repeat(32));
  expect(await causeOf(run(source, { name: 'hang', timeoutMs: 10 }))).toBe('timeout');

  const controller = new AbortController();
  const cancelled = causeOf(run(source, { name: 'hang', timeoutMs: 60_000 }, { signal: controller.signal }));
  await expect.poll(() => signals.length, { timeout: 10_000 }).toBe(2);
  controller.abort();
  await cancelled;
  await expect.poll(() => signals[1].aborted, { timeout: 10_000 }).toBe(true);
});

test('a transport that closes is made again', async () => {
  const server = hosting(McpServer, [noDeletes]);
  const source = await connect({ transport: inMemory(server) });
  const before = source.interceptors;
  await server.close();
  await expect.poll(() => source.interceptors).not.toBe(before);
  expect(await causeOf(run(source))).toBe('ok');
});

test.each([
  ['is never made', () => new Promise(() => {})],
  ['never starts', () => ({ start: () => new Promise(() => {}), close: async () => {} })],
])('a transport that %s is given up, and another is made', async (_name, stuck) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const transport = vi.fn(inMemory(hosting(McpServer, [noDeletes]))).mockImplementationOnce(stuck);
  const source = openSource({ transport });
  await vi.waitUntil(() => transport.mock.calls.length > 0, { timeout: 4000 });
  await vi.advanceTimersByTimeAsync(6000);
  await expect.poll(() => source.interceptors?.length, { timeout: 4000 }).toBe(1);
  await source.close();
});
