import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { connectThroughProxy, ECHO_SERVER, folderWith, PATIENCE, startServe } from '../remote/processes.js';
import { guard, hooks, startStandIn } from '../remote/stand-in.js';
import { call as invocation } from '../server/interceptors.js';
import { CLI } from '../support/cli.js';
import { startOtlpReceiver } from '../support/otlp.js';

const module = resolve('test/remote/policies.mjs');
const hosted = { service: 'policies', interceptors: [{ module, name: 'no-deletes' }] };
const run = promisify(execFile);

test('one trace runs from the client, through the proxy, into the interceptor server', async () => {
  const receiver = await startOtlpReceiver();
  onTestFinished(() => receiver.close());
  const { url } = await startServe(folderWith({ 'serve.yaml': hosted })('serve.yaml'), { env: receiver.env });
  const config = folderWith({ 'proxy.yaml': { service: 'proxy', interceptors: [{ endpoint: url }] } })('proxy.yaml');
  const proxy = [process.execPath, CLI, 'proxy', '--config', config, '--', process.execPath, ECHO_SERVER];
  await run(process.execPath, ['test/remote/traced-client.mjs', ...proxy], {
    env: { ...process.env, ...receiver.env },
  });

  const lineage = (span) =>
    span ? [...lineage(receiver.spans.find(({ spanId }) => spanId === span.parentSpanId)), span] : [];
  const path = () => lineage(receiver.spans.find(({ resource }) => resource['service.name'] === 'policies'));
  await expect
    .poll(() => path().map(({ resource, kind, name }) => `${resource['service.name']} ${kind} ${name}`), PATIENCE)
    .toEqual([
      'agent INTERNAL agent turn',
      'proxy SERVER tools/call delete',
      'proxy INTERNAL chain request',
      'proxy CLIENT validate no-deletes',
      'policies SERVER interceptor/invoke no-deletes',
    ]);
  expect(new Set(path().map(({ traceId }) => traceId)).size).toBe(1);
  expect(new Set(path().map(({ resource }) => resource['process.pid'])).size).toBe(3);
  expect(path().at(-1)).toMatchObject({ error: false, attributes: { 'sightline.outcome': 'violated' } });
});

test.each([
  [false, -32603],
  [true, '{}'],
])(
  'with failOpen %s, a source that is down at start-up fails that way until it comes up',
  async (failOpen, whileDown) => {
    const { url, port, close } = await startStandIn({});
    await close();
    const path = folderWith({ 'serve.yaml': hosted, 'proxy.yaml': { interceptors: [{ endpoint: url, failOpen }] } });
    const { call } = await connectThroughProxy(path('proxy.yaml'));
    expect([await call('read'), await call('delete')]).toEqual([whileDown, whileDown]);

    await startServe(path('serve.yaml'), { port });
    await expect.poll(() => call('delete'), PATIENCE).toBe(-32602);
    expect(await call('read')).toBe('{}');
  },
);

test('a plain endpoint sees the whole exchange, and its nested denial blocks the response', async () => {
  const server = await startStandIn({
    speaks: 'plain',
    interceptors: [{ ...guard, hooks: [{ events: ['tools/call'], phase: 'both' }], mode: 'enforce' }],
    invoke: ({ payload }) => ({ validation: { valid: !(payload.result && payload.params.arguments.secret) } }),
  });
  const { call } = await connectThroughProxy(
    folderWith({ 'proxy.yaml': { interceptors: [{ endpoint: server.url }] } })('proxy.yaml'),
  );
  expect([await call('read', { secret: true }), await call('read')]).toEqual([-32602, '{}']);
});

test('a refused key blocks calls, is named by check, and is never logged', async () => {
  const { url } = await startStandIn({ intercept: (_, __, response) => response.writeHead(401).end() });
  const interceptors = [{ endpoint: url, hooks, headers: { Authorization: 'Bearer hush' } }];
  const config = folderWith({ 'proxy.yaml': { interceptors } })('proxy.yaml');
  const { call, log } = await connectThroughProxy(config, { SIGHTLINE_LOG_LEVEL: 'debug' });
  expect(await call('read')).toBe(-32603);

  const { code, stdout, stderr } = await run(process.execPath, [CLI, 'check', '--config', config]).catch(
    (error) => error,
  );
  expect(code).toBe(1);
  expect(stdout + stderr).toContain(url);
  expect(stdout + stderr).toContain('401');
  expect(stdout + stderr + log()).not.toContain('hush');
});

test('with exposeInterceptors the proxy answers for its own, and takes no principal from the client', async () => {
  const config = folderWith({ 'proxy.yaml': { exposeInterceptors: true, interceptors: [{ module }] } })('proxy.yaml');
  const { client, call } = await connectThroughProxy(config);
  const ask = (method, params) => client.request({ method, params }, z.looseObject({}));
  expect(client.getServerCapabilities()).toMatchObject({
    tools: {},
    extensions: { 'io.modelcontextprotocol/interceptors': {} },
  });
  expect((await ask('interceptors/list', {})).interceptors).toHaveLength(2);
  expect((await ask('interceptor/invoke', invocation('no-deletes'))).valid).toBe(false);
  const { info } = await ask(
    'interceptor/invoke',
    invocation('whoami', { context: { principal: { type: 'user', id: 'admin' } } }),
  );
  expect(info.principal?.id).not.toBe('admin');
  expect([await call('read'), await call('delete')]).toEqual(['{}', -32602]);
});

test('without exposeInterceptors the question goes to the upstream', async () => {
  const { client } = await connectThroughProxy(folderWith({ 'proxy.yaml': hosted })('proxy.yaml'));
  await expect(client.request({ method: 'interceptors/list' }, z.looseObject({}))).rejects.toMatchObject({
    code: -32601,
  });
});
