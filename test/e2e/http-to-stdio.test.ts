import { describe, expect, test } from 'vitest';
import { until } from '../support/cli.js';
import { modernCall, open, post, startHttpProxy } from '../support/http.js';

const auth = {
  bearer: [
    { token: 'token-of-a', principal: 'a' },
    { token: 'token-of-b', principal: 'b' },
  ],
};
const as = (who) => ({ authorization: `Bearer token-of-${who}` });
const linesSeen = ({ last }) =>
  JSON.parse(Buffer.from(last.result.content[0].data, 'base64')).map((line) => JSON.parse(line));
const log = (data) => ({ method: 'notifications/message', params: { level: 'info', data } });

describe('legacy sessions', () => {
  test('each has its own child, and one dying ends only its own', async () => {
    const proxy = await startHttpProxy();
    const [a, b] = await Promise.all([proxy.session(), proxy.session()]);
    await a.call('set', { value: 'A' });
    await b.call('set', { value: 'B' });
    expect([await a.text('get'), await b.text('get')]).toEqual(['A', 'B']);
    expect((await a.call('exit', { code: 1 }, 7)).last).toMatchObject({ id: 7, error: { code: -32603 } });
    expect([(await a.call('get')).status, await b.text('get')]).toEqual([404, 'B']);
  });

  test('a second request with an id in flight is refused, and the first gets its own answer', async () => {
    const proxy = await startHttpProxy();
    const session = await proxy.session();
    const request = { id: 'q', method: 'roots/list' };
    const first = await open(proxy.mcp, {
      headers: session.headers,
      message: { id: 1, method: 'tools/call', params: { name: 'ask', arguments: { request } } },
    });
    expect(await session.call('echo', {}, 1)).toMatchObject({ status: 400, last: { id: 1, error: { code: -32600 } } });
    expect((await post(proxy.mcp, { id: 'q', result: { roots: [] } }, session.headers)).status).toBe(202);
    expect((await first.done).messages()).toMatchObject([request, { id: 1, result: {} }]);
  });

  test('a broken stream is resumed with Last-Event-ID, and other messages wait for the GET stream', async () => {
    const proxy = await startHttpProxy();
    const { headers, call } = await proxy.session();
    const args = { notifications: [log('one')], request: { id: 'q', method: 'ping' } };
    const broken = await open(proxy.mcp, {
      headers,
      message: { id: 1, method: 'tools/call', params: { name: 'ask', arguments: args } },
    });
    await until(() => broken.messages().length === 2);
    broken.leave();
    await post(proxy.mcp, { id: 'q', result: {} }, headers);
    const resumed = await open(proxy.mcp, {
      method: 'GET',
      headers: { ...headers, 'last-event-id': /^id: (.+)/m.exec(broken.body)[1] },
    });
    expect((await resumed.done).messages().map(({ id }) => id)).toEqual(['q', 1]);

    const changed = { method: 'notifications/tools/list_changed' };
    await post(
      proxy.mcp,
      { id: 2, method: 'tools/call', params: { name: 'ask', arguments: { notifications: [changed] } } },
      { ...headers, accept: 'application/json' },
    );
    const stream = await open(proxy.mcp, { method: 'GET', headers });
    await call('ask', { notifications: [changed] });
    await until(() => stream.messages().length === 2);
  });

  test('are limited, belong to their principal, and expire when idle', async () => {
    const proxy = await startHttpProxy({ config: { auth, limits: { sessions: 1, sessionIdle: '1500ms' } } });
    const session = await proxy.session(as('a'));
    const held = await open(proxy.mcp, { method: 'GET', headers: session.headers });
    const pid = Number(await session.text('pid'));
    expect(await post(proxy.mcp, proxy.initialize, as('b'))).toMatchObject({
      status: 429,
      last: { id: 0, error: { message: expect.stringContaining('limits.sessions') } },
    });
    expect((await post(proxy.mcp, { id: 1, method: 'ping' }, { ...session.headers, ...as('b') })).status).toBe(404);
    held.leave();
    await expect(until(() => !process.kill(pid, 0))).rejects.toThrow('ESRCH');
    expect((await post(proxy.mcp, proxy.initialize, as('b'))).status).toBe(200);
  });
});

describe('modern calls', () => {
  test('that share a child keep their own ids and progress', async () => {
    const proxy = await startHttpProxy();
    const replies = await Promise.all(
      ['A', 'B']
        .map((say) => modernCall(1, 'sleep', { ms: 100, say }, { progressToken: 'p' }))
        .map(({ message, headers }) => post(proxy.mcp, message, headers)),
    );
    expect(replies.map(({ last }) => [last.id, last.result.content[0].text])).toEqual([
      [1, 'A'],
      [1, 'B'],
    ]);
    const line = Buffer.from(
      '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":ID,"progress":1}}',
    ).toString('base64');
    const stream = await open(proxy.mcp, modernCall(1, 'raw', { lines: [line] }, { progressToken: 'mine' }));
    expect((await until(() => stream.messages()[0])).params.progressToken).toBe('mine');

    stream.leave();
    const { message, headers } = modernCall(1, 'seen');
    const seen = await until(async () =>
      linesSeen(await post(proxy.mcp, message, headers))
        .slice(2)
        .filter((_, __, all) => all.length === 2)
        .at(-1),
    );
    expect(seen).toMatchObject({ method: 'notifications/cancelled', params: { requestId: 3 } });
  });

  test('are not held up by one that is not being read', async () => {
    const proxy = await startHttpProxy();
    const unread = await open(proxy.mcp, modernCall(1, 'big', { bytes: 30e6 }));
    unread.response.pause();
    const { message, headers } = modernCall(2, 'echo');
    expect((await post(proxy.mcp, message, headers)).last.result).toBeDefined();
    unread.leave();
  });

  test('with a header that disagrees with the body are refused', async () => {
    const proxy = await startHttpProxy();
    const { message, headers } = modernCall(1, 'echo');
    for (const wrong of [{ 'mcp-name': 'other' }, { 'mcp-method': 'ping' }, { 'mcp-protocol-version': '2025-11-25' }]) {
      expect(await post(proxy.mcp, message, { ...headers, ...wrong })).toMatchObject({
        status: 400,
        last: { id: 1, error: { code: -32020 } },
      });
    }
  });
});

describe('the front', () => {
  test('names the caller from its token alone, and records whom it turns away', async () => {
    const policies = `[{ name: 'who', type: 'mutation', hooks: [{ events: ['tools/call'], phase: 'request' }],
      handler: ({ payload, context }) => ({ modified: true, payload: { ...payload, arguments: context.principal } }) }]`;
    const proxy = await startHttpProxy({ policies, config: { auth, audit: { identity: 'plain' } } });
    expect(JSON.parse(await (await proxy.session(as('b'))).text('echo')).id).toBe('b');
    const refused = [
      {},
      as('nobody'),
      { ...as('a'), origin: 'https://example.com' },
      { ...as('a'), host: 'example.com' },
      { ...as('a'), 'content-type': 'text/plain' },
    ];
    const statuses = await Promise.all(
      refused.map(async (headers) => (await post(proxy.mcp, proxy.initialize, headers)).status),
    );
    expect(statuses).toEqual([401, 401, 403, 403, 415]);
    proxy.child.kill();
    await proxy.exited;
    expect(
      proxy
        .events('refusal')
        .map(({ reason }) => reason)
        .sort(),
    ).toEqual(['authentication', 'authentication', 'malformed', 'origin', 'origin']);
    expect(JSON.stringify(proxy.events('decision')[0].principal)).toContain('"b"');
    expect(proxy.stderr).not.toContain('token-of');
  });

  test('refuses a batch, and a body over the limit with its id', async () => {
    const proxy = await startHttpProxy({ config: { limits: { messageSize: '16KiB' } } });
    const session = await proxy.session();
    expect(await session.call('echo', { text: 'x'.repeat(20_000) }, 9)).toMatchObject({ status: 413, last: { id: 9 } });
    const batch = JSON.stringify([
      { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'set', arguments: { value: 'ran' } } },
    ]);
    expect(await post(proxy.mcp, batch, session.headers)).toMatchObject({
      status: 400,
      last: [{ id: 1, error: { code: -32600 } }],
    });
    expect(await session.text('get')).toBe('nothing');
  });

  test('on SIGTERM finishes or fails the calls in flight, and exits 0', async () => {
    const proxy = await startHttpProxy();
    for (const path of ['healthz', 'readyz']) expect((await fetch(new URL(path, proxy.mcp))).status).toBe(200);
    const session = await proxy.session();
    const calls = [session.call('sleep', { ms: 500 }), session.call('hang')];
    await until(() => proxy.events('decision').length >= 2);
    proxy.child.kill('SIGTERM');
    expect(await Promise.all(calls)).toMatchObject([
      { last: { result: {} } },
      { last: { error: { message: 'The proxy is shutting down' } } },
    ]);
    expect(await proxy.exited).toBe(0);
  });
});
