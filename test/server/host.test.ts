import { describe, expect, test } from 'vitest';
import { createInterceptorHost } from '../../src/server/host.js';
import { call, hanging, mirror, noDeletes, stamp, validator } from './interceptors.js';

const invoke = (interceptor, params = {}, options = {}, caller = {}) =>
  createInterceptorHost([interceptor], options).invoke(call(interceptor.name, params), caller);
const seen = async (params, options?, caller?) => (await invoke(mirror, params, options, caller)).result.info;

describe('listing', () => {
  const all = validator('all', () => {}, {
    hooks: [{ events: ['*'], phase: 'request' }],
    mode: 'active',
    remote: true,
  });
  const host = createInterceptorHost([noDeletes, all]);

  test('the filter honours wildcards, and defaults and extras stay off the wire', async () => {
    expect(await host.list({ event: 'prompts/get' })).toStrictEqual({
      result: { interceptors: [{ name: 'all', type: 'validation', hooks: all.hooks }] },
    });
    for (const params of [undefined, { event: null }, { event: '*' }, { event: 'tools/call' }]) {
      expect((await host.list(params)).result.interceptors).toHaveLength(2);
    }
  });

  test('the capability names the hooked events', () => {
    expect(host.capabilities().extensions).toEqual({
      'io.modelcontextprotocol/interceptors': { supportedEvents: ['tools/call', '*'] },
    });
  });

  test('a repeated name or a bad descriptor is refused at set-up', () => {
    expect(() => createInterceptorHost([all, all])).toThrow('interceptors[1].name: "all" is used twice');
    expect(() => createInterceptorHost([{ ...all, type: 'other' }])).toThrow('interceptors[0].type');
  });
});

describe('results', () => {
  test('a bare denial is written so that every dialect blocks on it', async () => {
    const { result } = await invoke(noDeletes);
    const denial = { valid: false, severity: 'error', messages: [{ message: expect.any(String), severity: 'error' }] };
    expect(result).toMatchObject({ ...denial, validation: denial, interceptor: 'no-deletes', phase: 'request' });
    expect(Object.keys(result)[0]).toBe('type');
    expect(Number.isInteger(result.durationMs)).toBe(true);
    expect((await invoke(noDeletes, {}, { strictWire: true })).result).not.toHaveProperty('validation');
  });

  test('a caller that judges by messages alone still sees an error', async () => {
    const mixed = validator('mixed', () => ({
      valid: false,
      severity: 'error',
      messages: [{ message: 'a', severity: 'info' }],
    }));
    expect((await invoke(mixed)).result.messages.map(({ severity }) => severity)).toEqual(['info', 'error']);
  });

  const method = 'tools/call';
  test.each([
    ['request', { a: 1 }, { a: 1, stamped: true }],
    ['request', { method, params: { a: 1 } }, { method, params: { a: 1, stamped: true } }],
    ['response', { method, result: {} }, { method, result: { stamped: true } }],
    ['response', { method, params: { a: 1 }, result: {} }, { method, params: { a: 1 }, result: { stamped: true } }],
    ['request', { method: 'GET', params: {} }, { method: 'GET', params: {}, stamped: true }],
    ['request', { method, name: 'a' }, { method, name: 'a', stamped: true }],
  ])('a %s payload %j is answered in kind', async (phase, payload, answered) => {
    expect((await invoke(stamp, { phase, payload })).result.payload).toEqual(answered);
  });

  test('a handler sees a bare, frozen payload and the tool that it belongs to', async () => {
    const { payload, context } = await seen({
      phase: 'response',
      payload: { method, params: { name: 'read' }, result: { a: [] } },
    });
    expect(payload).toEqual({ a: [] });
    expect(Object.isFrozen(payload.a)).toBe(true);
    expect(context.operation).toMatchObject({ method, name: 'read' });
  });
});

describe('failures', () => {
  test.each([
    [{ name: 'other' }],
    [{ phase: 'both' }],
    [{ event: 'prompts/get' }],
    [{ payload: undefined }],
    [{ config: [] }],
    [{ timeoutMs: '5s' }],
  ])('%j is invalid params', async (params) => {
    expect((await invoke(noDeletes, params)).error.code).toBe(-32602);
  });

  test('config is checked against the schema on each invoke', async () => {
    const typed = { ...mirror, configSchema: { type: 'object', properties: { limit: { type: 'number' } } } };
    expect((await invoke(typed, { config: { limit: 'many' } })).error).toMatchObject({
      code: -32602,
      message: 'Invalid params: config.limit: must be number',
    });
    expect((await invoke(typed, { config: { limit: 1 } })).result.info.config).toEqual({ limit: 1 });
  });

  test.each([
    ['throws', () => JSON.parse('desk@example.test')],
    ['rejects', () => Promise.reject(new Error('desk@example.test'))],
    ['returns what JSON cannot carry', () => ({ valid: true, info: { count: 1n } })],
    ['returns no verdict', () => ({ valid: 'desk@example.test' })],
  ])('a handler that %s is an internal error, with its text kept in', async (_name, handler) => {
    const logged = [];
    const reply = await invoke(validator('bad', handler), {}, { logger: { warn: (fields) => logged.push(fields) } });
    expect(reply.error.code).toBe(-32603);
    expect(logged).toHaveLength(1);
    expect(JSON.stringify([reply, logged])).not.toContain('desk@');
  });

  test('a run is cancelled when its time is up', async () => {
    const { interceptor, signals } = hanging();
    expect((await invoke(interceptor, { timeoutMs: 20 })).error).toEqual({
      code: -32000,
      message: 'Interceptor execution timeout',
      data: { interceptor: 'hang', timeoutMs: 20, phase: 'request' },
    });
    expect(signals[0].reason.name).toBe('TimeoutError');
  });

  test('a pass that blocked the thread beyond its time is a timeout', async () => {
    const blocking = validator('blocking', () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
      return { valid: true };
    });
    expect((await invoke(blocking, { timeoutMs: 5 })).error.code).toBe(-32000);
  });
});

describe('context', () => {
  const [traceId, other, spanId] = ['a'.repeat(32), 'b'.repeat(32), 'c'.repeat(16)];

  test('the trace comes from _meta, then the headers, then context', async () => {
    const headers = { traceparent: `00-${other}-${spanId}-01`, baggage: 'tenant=a%20b;x,junk' };
    const _meta = { traceparent: `00-${traceId}-${spanId}-01` };
    expect((await seen({ _meta }, {}, { headers })).context).toMatchObject({ traceId, baggage: { tenant: 'a b' } });
    expect((await seen({ context: { traceId } }, {}, { headers })).context.traceId).toBe(other);
    expect((await seen({ context: { traceId } })).context.traceId).toBe(traceId);
    expect((await seen({ _meta: { traceparent: 'junk' } })).trace.traceparent).toMatch(/^00-(?!0{32})[\da-f]{32}-/);
  });

  const [gateway, user, endUser] = [
    { type: 'service', id: 'gateway' },
    { type: 'user', id: 'user-1' },
    { type: 'user', id: 'user-2' },
  ];
  test.each([
    ['a trusted service names the end user', true, gateway, endUser],
    ['so does a trusted caller with no authentication', true, undefined, endUser],
    ['an authenticated user is only ever itself', true, user, user],
    ['an untrusted caller is only ever itself', false, gateway, gateway],
    ['an untrusted anonymous caller is nobody', false, undefined, undefined],
  ])('%s', async (_name, trustContext, principal, expected) => {
    const timestamp = '2001-01-01T00:00:00Z';
    const { context } = await seen({ context: { principal: endUser, timestamp } }, { trustContext }, { principal });
    expect(context.principal).toEqual(expected);
    expect(context.timestamp === timestamp).toBe(expected === endUser);
  });
});
