import { expect, test, vi } from 'vitest';
import { hostedCatalog } from '../../src/cli/hosted.js';
import { piiRedactor, schemaValidator } from '../../src/policies/index.js';
import { silentLogger } from '../../src/protocol/logger.js';
import { createInterceptorHost } from '../../src/server/host.js';
import { run } from '../policies/run.js';
import { connect, startStandIn } from '../remote/stand-in.js';
import { call, hanging, hooks, mirror, noDeletes } from './interceptors.js';

const hostOf = (...entries) => createInterceptorHost(hostedCatalog(entries), { trustContext: true });

test('an entry is offered under its new name, with its overrides as the defaults', async () => {
  const overrides = { mode: 'audit', failOpen: true, priorityHint: 5, hooks: [hooks[0]] };
  const host = hostOf({ interceptor: noDeletes, as: 'trial', overrides });
  expect((await host.list({})).result.interceptors).toEqual([{ name: 'trial', type: 'validation', ...overrides }]);
  expect((await host.invoke(call('trial'))).result).toMatchObject({ interceptor: 'trial', valid: false });
  expect((await host.invoke(call('no-deletes'))).error.code).toBe(-32602);
});

test('a clash, widened hooks or bad config stops the host from starting', () => {
  const typed = { ...mirror, configSchema: { properties: { limit: { type: 'number' } } } };
  expect(() => hostOf({ interceptor: mirror }, { interceptor: noDeletes, as: 'mirror' })).toThrow('used twice');
  expect(() => hostOf({ interceptor: mirror, overrides: { hooks: [{ events: ['*'], phase: 'request' }] } })).toThrow(
    'narrow',
  );
  expect(() => hostOf({ interceptor: typed, config: { limit: 'many' } })).toThrow('config.limit');
});

test("a caller may add to the host's config, but not contradict it", async () => {
  const interceptor = { ...mirror, configSchema: { type: 'object', required: ['limit', 'team'] } };
  const host = hostOf({ interceptor, config: { limit: 1 } });
  const invoke = (config) => host.invoke(call('mirror', { config }));
  expect((await host.list({})).result.interceptors[0].configSchema.required).toEqual(['team']);
  const { config } = (await invoke({ team: 'a' })).result.info;
  expect(config).toEqual({ limit: 1, team: 'a' });
  expect((await invoke({ team: 'a', limit: 1 })).result.info.config).toBe(config);
  expect((await invoke({ team: 'a', limit: 99 })).error.message).toContain('config.limit: is set by the host');
  expect((await invoke({})).error.code).toBe(-32602);
});

test("the entry's timeout caps the caller's", async () => {
  const host = hostOf({ interceptor: hanging().interceptor, overrides: { timeoutMs: 10 } });
  expect((await host.invoke(call('hang', { timeoutMs: 60_000 }))).error.data.timeoutMs).toBe(10);
});

test('a call that `when` does not select passes', async () => {
  const host = hostOf({ interceptor: noDeletes, when: { principals: ['bot-*'] } });
  const validFor = async (id) =>
    (await host.invoke(call('no-deletes', { context: { principal: { type: 'user', id } } }))).result.valid;
  expect([await validFor('bot-1'), await validFor('admin'), await validFor(undefined)]).toEqual([false, true, false]);
});

test('while a source has never answered, the list is an error rather than a shorter list', async () => {
  const { url, port, close } = await startStandIn({});
  await close();
  const host = hostOf({ interceptor: noDeletes }, { source: await connect({ endpoint: url }) });
  expect((await host.list({})).error.code).toBe(-32603);
  expect((await host.invoke(call('no-deletes'))).result.valid).toBe(false);
  await startStandIn({ port, invoke: () => ({ validation: { valid: false } }) });
  await expect.poll(async () => (await host.list({})).result?.interceptors.length, { timeout: 20_000 }).toBe(2);
  expect((await host.invoke(call('guard'))).result).toMatchObject({ interceptor: 'guard', valid: false });
});

test('a source that cannot be used is logged once, with the reason', async () => {
  const source = await connect({ endpoint: (await startStandIn({})).url });
  const error = vi.fn();
  const host = createInterceptorHost(hostedCatalog([{ source, name: 'gaurd' }], { ...silentLogger, error }));
  expect([(await host.list({})).error.code, (await host.list({})).error.code]).toEqual([-32603, -32603]);
  expect(error.mock.calls.map(([{ reason }]) => reason)).toEqual(['the source offers no interceptor named gaurd']);
});

test("callers cannot teach schemas to the proxy's own built-in", async () => {
  const interceptor = schemaValidator();
  const listing = (inputSchema) => ({ tools: [{ name: 'pay', inputSchema }] });
  const listed = { event: 'tools/list', phase: 'response' };
  run(interceptor, listing({ required: ['amount'] }), listed);
  const host = hostOf({ interceptor, origin: 'builtin: schema-validator' });
  expect((await host.invoke({ name: 'schema-validator', ...listed, payload: listing({}) })).result.valid).toBe(true);
  expect(run(interceptor, { name: 'pay', arguments: {} }).valid).toBe(false);
});

test('a hosted interceptor that reads error replies still gets them from a calling chain', async () => {
  const entries = [
    { interceptor: piiRedactor() },
    { interceptor: mirror, allReplies: true },
    { interceptor: noDeletes },
  ];
  const { interceptors } = (await hostOf(...entries).list({})).result;
  const source = await connect({ endpoint: (await startStandIn({ interceptors })).url });
  expect(source.interceptors.map(({ allReplies = false }) => allReplies)).toEqual([true, true, false]);
});
