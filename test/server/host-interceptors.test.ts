import * as client2 from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import * as server2 from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { hostInterceptors } from '../../src/server/index.js';
import { call, hanging, noDeletes } from './interceptors.js';

const info = { name: 'test', version: '1' };

describe.each([
  ['a 1.x Server', Server, Client],
  ['a 1.x McpServer', McpServer, client2.Client],
  ['a 2.x Server', server2.Server, client2.Client],
  ['a 2.x McpServer', server2.McpServer, Client],
])('hosting on %s', (_name, ServerClass, ClientClass) => {
  async function connect(interceptors, server = new ServerClass(info)) {
    hostInterceptors(server, interceptors);
    const client = new ClientClass(info);
    const [near, far] = InMemoryTransport.createLinkedPair();
    await Promise.all([server.connect(far), client.connect(near)]);
    onTestFinished(() => client.close());
    return {
      client,
      ask: (method, params = {}, options?) => client.request({ method, params }, z.looseObject({}), options),
    };
  }

  test('declares the capability, lists and invokes, under either spelling', async () => {
    const { client, ask } = await connect([noDeletes]);
    expect(client.getServerCapabilities().extensions).toHaveProperty(['io.modelcontextprotocol/interceptors']);
    for (const method of ['interceptors/list', 'interceptor/list']) {
      expect(await ask(method)).toMatchObject({ interceptors: [{ name: 'no-deletes' }] });
    }
    for (const method of ['interceptor/invoke', 'interceptors/invoke']) {
      expect(await ask(method, call('no-deletes'))).toMatchObject({ valid: false });
    }
    await expect(ask('interceptor/invoke', call('other'))).rejects.toMatchObject({ code: -32602 });
    await expect(ask('other/method')).rejects.toMatchObject({ code: -32601 });
  });

  test('a timeout and a cancellation both reach the handler', async () => {
    const { interceptor, signals } = hanging();
    const { ask } = await connect([interceptor]);
    const late = ask('interceptor/invoke', call('hang', { timeoutMs: 10 }));
    await expect(late).rejects.toMatchObject({ code: -32000, data: { timeoutMs: 10 } });
    const controller = new AbortController();
    ask('interceptor/invoke', call('hang', { timeoutMs: 60_000 }), { signal: controller.signal }).catch(() => {});
    await expect.poll(() => signals.length).toBe(2);
    controller.abort();
    await expect.poll(() => signals.map(({ reason }) => reason?.name)).toEqual(['TimeoutError', 'AbortError']);
  });

  test("the server's own fallback still answers, and a second call cannot hide the first", async () => {
    const server = new ServerClass(info);
    (server.server ?? server).fallbackRequestHandler = async () => ({ own: true });
    const { ask } = await connect([noDeletes], server);
    expect(await ask('other/method')).toEqual({ own: true });
    expect(() => hostInterceptors(server, [])).toThrow('already hosts');
  });
});
