// Each limit, pushed far past, with the proxy's heap capped. It must refuse, stay small and go on working.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { toolCall } from '../support/boundary.js';
import { startProxy, until } from '../support/cli.js';
import { post, rpc, startHttpProxy } from '../support/http.js';

const MIB = 2 ** 20;
const env = { NODE_OPTIONS: '--max-old-space-size=96', SIGHTLINE_LOG_LEVEL: 'info' };
const limits = { messageSize: '4MiB', inFlight: 64, sessions: 4 };
const peakMib = ({ child }) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024;

async function pour({ child: { stdin } }, count, piece) {
  for (let index = 0; index < count; index++) if (!stdin.write(piece(index))) await once(stdin, 'drain');
}

async function expectHealthy(proxy) {
  expect((await proxy.request('ping')).result).toEqual({});
  expect(peakMib(proxy)).toBeLessThan(300);
}

test('limits.messageSize: a line of 1 GiB', async () => {
  const proxy = startProxy({ config: { limits }, env });
  const piece = Buffer.alloc(MIB, 'x');
  proxy.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"a":"');
  await pour(proxy, 1024, () => piece);
  proxy.send('"}}');
  expect((await proxy.answerTo(1)).error.message).toContain('limits.messageSize');
  await expectHealthy(proxy);
});

test('limits.depth: two million levels', async () => {
  const proxy = startProxy({ config: { limits }, env });
  proxy.send(`{"jsonrpc":"2.0","method":"tools/call","params":{"a":${'['.repeat(2e6)}${']'.repeat(2e6)}},"id":1}`);
  expect((await proxy.answerTo(1)).error.message).toContain('limits.depth');
  await expectHealthy(proxy);
});

test('limits.inFlight: 100,000 calls that are never answered', async () => {
  const proxy = startProxy({ config: { limits }, env });
  await pour(proxy, 100_000, (id) => `${rpc(toolCall(`call-${id}`, 'hang'))}\n`);
  await until(() => proxy.lines.length === 100_000 - limits.inFlight, 60_000);
  expect(proxy.lines.every((line) => line.includes('limits.inFlight'))).toBe(true);
  proxy.send({ method: 'notifications/cancelled', params: { requestId: 'call-0' } });
  await expectHealthy(proxy);
});

test('the shadow lane: 500 MiB through an audit-mode interceptor that never answers', async () => {
  const policies =
    "[{ name: 'stuck', type: 'validation', hooks: [{ events: ['*'], phase: 'request' }], handler: () => new Promise(() => {}) }]";
  const proxy = startProxy({
    policies,
    config: { limits, interceptors: [{ module: './policies.mjs', mode: 'audit', shadow: { bytes: '16MiB' } }] },
    env: { ...env, PUPPET_FORGETS: '1' },
  });
  const text = 'x'.repeat(MIB);
  for (let call = 0; call < 500; call++) expect((await proxy.call('get', { text })).result).toBeDefined();
  expect(proxy.events('shadow').some(({ steps }) => steps[0].cause === 'shed')).toBe(true);
  await expectHealthy(proxy);
});

test('limits.sessions and limits.messageSize over HTTP: 2,000 sessions, and a body of 200 MiB', async () => {
  const proxy = await startHttpProxy({ config: { limits }, env });
  const session = await proxy.session();
  const statuses = [];
  for (let attempt = 0; attempt < 2000; attempt++) statuses.push((await post(proxy.mcp, proxy.initialize)).status);
  expect([200, 429].map((wanted) => statuses.filter((status) => status === wanted).length)).toEqual([3, 1997]);
  expect((await session.call('echo', { text: 'x'.repeat(200 * MIB) })).status).toBe(413);
  expect(await session.text('get')).toBe('nothing');
  expect(peakMib(proxy)).toBeLessThan(300);
});
