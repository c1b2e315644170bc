import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import * as client2 from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { folderWith, PATIENCE, startServe } from '../remote/processes.js';
import { call } from '../server/interceptors.js';
import { auditEvents, CLI } from '../support/cli.js';

const interceptors = [{ module: resolve('test/remote/policies.mjs') }];
const configWith = (settings = {}) => folderWith({ 'serve.yaml': { interceptors, ...settings } });
const request = (params) => JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'interceptor/invoke', params });
const info = { name: 'test', version: '1' };
const modernClient = () => new client2.Client(info, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
const command = (config) => ({
  command: process.execPath,
  args: [CLI, 'serve', '--config', config],
  env: process.env,
  stderr: 'ignore',
});
const urlOf = async (config) => new URL((await startServe(config)).url);

test.each([
  ['a 1.x client over stdio', () => new Client(info), (config) => new StdioClientTransport(command(config))],
  [
    'a 1.x client over HTTP',
    () => new Client(info),
    async (config) => new StreamableHTTPClientTransport(await urlOf(config)),
  ],
  ['a 2026-07-28 client over stdio', modernClient, (config) => new Stdio2(command(config))],
  [
    'a 2026-07-28 client over HTTP',
    modernClient,
    async (config) => new client2.StreamableHTTPClientTransport(await urlOf(config)),
  ],
])('%s finds the capability, lists and invokes', async (_name, newClient, newTransport) => {
  const client = newClient();
  await client.connect(await newTransport(configWith()('serve.yaml')));
  onTestFinished(() => client.close());
  const ask = (method, params) => client.request({ method, params }, z.looseObject({}));
  expect(client.getServerCapabilities().extensions).toEqual({
    'io.modelcontextprotocol/interceptors': { supportedEvents: ['tools/call'] },
  });
  expect((await ask('interceptors/list', {})).interceptors.map(({ name }) => name)).toEqual(['no-deletes', 'whoami']);
  expect(await ask('interceptor/invoke', call('no-deletes'))).toMatchObject({
    valid: false,
    validation: { valid: false },
  });
});

test('a piped request is answered before the exit, and stdout carries nothing else', () => {
  const input = request(call('no-deletes', { payload: { name: 'delete', arguments: { waitMs: 200 } } }));
  const args = [CLI, 'serve', '--strict-wire', '--config', configWith()('serve.yaml')];
  const { status, stdout } = spawnSync(process.execPath, args, { input, encoding: 'utf8' });
  expect(status).toBe(0);
  expect(JSON.parse(stdout).result.valid).toBe(false);
  expect(JSON.parse(stdout).result).not.toHaveProperty('validation');
});

test('plain POST needs the token, a gateway names its user, and refusals are recorded', async () => {
  const path = configWith({
    auth: { bearer: [{ token: 'hush-hush', principal: 'gateway' }] },
    audit: { dir: './audit' },
  });
  const { url, log, stop } = await startServe(path('serve.yaml'));
  const post = (params, authorization = 'Bearer hush-hush') =>
    fetch(url, { method: 'POST', body: request(params), headers: { authorization, accept: 'application/json' } });
  const principalFor = async (context) =>
    (await (await post(call('whoami', { context }))).json()).result.info.principal;

  expect((await fetch(new URL('/healthz', url))).status).toBe(200);
  expect((await post(call('whoami'), 'Bearer hush-wrong')).status).toBe(401);
  expect(await principalFor({})).toEqual({ type: 'service', id: 'gateway' });
  expect(await principalFor({ principal: { type: 'user', id: 'user-1' } })).toEqual({ type: 'user', id: 'user-1' });

  expect(await stop()).toBe(0);
  const events = auditEvents(path('audit'));
  const refusals = events.filter(({ type }) => type === 'sightline.refusal.v1');
  expect(refusals.map(({ data }) => data.reason)).toEqual(['authentication']);
  expect(JSON.stringify(events) + log()).not.toContain('hush');
});

test.each(['SIGTERM', 'SIGHUP'])('%s lets a call in flight finish', async (signal) => {
  const { url, log, stop } = await startServe(configWith()('serve.yaml'));
  const body = request(call('no-deletes', { payload: { name: 'read', arguments: { waitMs: 700 } } }));
  const answer = fetch(url, { method: 'POST', body }).then((response) => response.json());
  await expect.poll(() => log(), PATIENCE).toContain('a stray print');
  expect(await stop(signal)).toBe(0);
  expect((await answer).result.valid).toBe(true);
});

test.each([
  ['an open address with no auth', {}, ['--listen', '0.0.0.0:0'], /auth/],
  ['nothing to host', { interceptors: [] }, [], /no interceptors/],
  ['a name used twice', { interceptors: [...interceptors, ...interceptors] }, [], /serve\.yaml:1.*no-deletes/],
])('%s is a config error', (_name, settings, flags, message) => {
  const args = [CLI, 'serve', '--config', configWith(settings)('serve.yaml'), ...flags];
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 20_000 });
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test('auth: passthrough is refused, since no upstream would check the token', () => {
  const args = [CLI, 'serve', '--listen', '127.0.0.1:0', '--config', configWith({ auth: 'passthrough' })('serve.yaml')];
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 10_000 });
  expect([status, stderr]).toEqual([2, expect.stringContaining('auth: passthrough')]);
});
