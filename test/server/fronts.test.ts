import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { silentLogger } from '../../src/protocol/logger.js';
import { DEFAULT_LIMITS } from '../../src/protocol/settings.js';
import { createInterceptorHost } from '../../src/server/host.js';
import { serveHttp } from '../../src/server/http-front.js';
import { createResponder } from '../../src/server/responder.js';
import { serveStdio } from '../../src/server/stdio-front.js';
import { call, hanging, noDeletes, stamp } from './interceptors.js';

const PATIENCE = { timeout: 10_000 };
const limits = { ...DEFAULT_LIMITS, messageSize: 20_000, depth: 16, inFlight: 2 };
const invoke = (id, name, rest = {}) => ({
  method: 'interceptor/invoke',
  params: call(name, { timeoutMs: 60_000, ...rest }),
  id,
});
const cancel = (requestId) => ({ method: 'notifications/cancelled', params: { requestId } });
const textOf = (message) => (typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message }));

function setUp() {
  const { interceptor, signals } = hanging();
  const refusals = [];
  const options = { limits, logger: silentLogger, onRefusal: ({ detail }) => refusals.push(detail) };
  const responder = createResponder(createInterceptorHost([noDeletes, stamp, interceptor]), options);
  return { responder, options, signals, refusals };
}

describe('over stdio', () => {
  function start() {
    const { responder, ...rest } = setUp();
    const [input, output] = [new PassThrough(), new PassThrough()];
    serveStdio(responder, input, output, limits.messageSize);
    const lines = createInterface({ input: output })[Symbol.asyncIterator]();
    const send = (message) => input.write(`${textOf(message)}\n`);
    const askText = async (message) => (send(message), (await lines.next()).value);
    return { ...rest, send, askText, ask: async (message) => JSON.parse(await askText(message)) };
  }

  test.each([
    ['limits.messageSize', invoke(7, 'stamp', { payload: { text: 'x'.repeat(30_000) } }), 7],
    ['limits.depth', invoke(7, 'stamp', { payload: JSON.parse('['.repeat(20) + ']'.repeat(20)) }), 7],
    ['not valid JSON', '{oops', null],
    ['batches are not supported', `[${textOf(invoke(7, 'stamp'))}]`, null],
  ])('%s is refused by name, and the next call works', async (detail, message, id) => {
    const { ask, refusals } = start();
    expect(await ask(message)).toMatchObject({ id, error: { message: expect.stringContaining(detail) } });
    expect(await ask(invoke(8, 'no-deletes'))).toMatchObject({ id: 8, result: { valid: false } });
    expect(refusals).toEqual([detail]);
  });

  test('calls in flight are limited, keep their ids apart, and free their place when cancelled', async () => {
    const { send, ask, signals } = start();
    send(invoke(1, 'hang'));
    expect((await ask(invoke(1, 'stamp'))).error.message).toContain('already in flight');
    send(invoke('1', 'hang'));
    expect((await ask(invoke(2, 'stamp'))).error.message).toContain('limits.inFlight');
    send(cancel('1'));
    await expect.poll(() => signals.map(({ aborted }) => aborted)).toEqual([false, true]);
    expect(await ask(invoke(3, 'stamp'))).toMatchObject({ id: 3, result: { modified: true } });
  });

  test('large numbers keep their digits, in the id and in the payload', async () => {
    const text = textOf(invoke('ID', 'stamp', { payload: { serial: 'SERIAL' } }));
    const answer = await start().askText(
      text.replace('"ID"', '9007199254740993').replace('"SERIAL"', '9007199254741007'),
    );
    expect(answer).toContain('"id":9007199254740993');
    expect(answer).toContain('"payload":{"serial":9007199254741007,"stamped":true}');
  });
});

describe('over HTTP', () => {
  async function start() {
    const { responder, options, ...rest } = setUp();
    const settings = { listen: { host: '127.0.0.1', port: 0 }, allowedHosts: [], allowedOrigins: [] };
    const listener = await serveHttp(responder, settings, options);
    onTestFinished(() => listener.close(0));
    const post = (message, headers = {}, signal?) =>
      fetch(listener.url, { method: 'POST', body: textOf(message), headers, signal });
    return { ...rest, post, url: listener.url };
  }

  test('a notification gets 204 from a plain caller and 202 from an MCP one', async () => {
    const { post, url } = await start();
    expect((await post(cancel(1), { accept: 'application/json' })).status).toBe(204);
    expect((await post(cancel(1), { accept: 'application/json, text/event-stream' })).status).toBe(202);
    expect((await fetch(url)).status).toBe(405);
  });

  test('an oversized body is a 413 with its id', async () => {
    const response = await (await start()).post(invoke(7, 'stamp', { payload: { text: 'x'.repeat(300_000) } }));
    expect([response.status, (await response.json()).id]).toEqual([413, 7]);
  });

  test('a call is cancelled from its own session or by leaving, and by nobody else', async () => {
    const { post, signals } = await start();
    const controller = new AbortController();
    const first = post(invoke(1, 'hang'), { 'mcp-session-id': 'a' });
    await expect.poll(() => signals.length, PATIENCE).toBe(1);
    post(invoke(1, 'hang'), {}, controller.signal).catch(() => {});
    await expect.poll(() => signals.length, PATIENCE).toBe(2);
    await Promise.all([post(cancel(1)), post(cancel(1), { 'mcp-session-id': 'b' })]);
    expect(signals.map(({ aborted }) => aborted)).toEqual([false, false]);
    await Promise.all([post(cancel(1), { 'mcp-session-id': 'a' }), first]);
    controller.abort();
    await expect.poll(() => signals.map(({ aborted }) => aborted), PATIENCE).toEqual([true, true]);
  });

  test.each([
    ['a good request', '2026-07-28', {}, 'interceptors/list', 200, undefined],
    ['an unknown method', '2026-07-28', {}, 'tools/list', 404, -32601],
    ['an unknown revision', '2099-01-01', {}, 'interceptors/list', 400, -32022],
    ['a stale method header', '2026-07-28', { 'mcp-method': 'ping' }, 'interceptors/list', 400, -32020],
    [
      'a stale revision header',
      '2026-07-28',
      { 'mcp-protocol-version': '2025-11-25' },
      'interceptors/list',
      400,
      -32020,
    ],
  ])('with no handshake, %s', async (_name, revision, headers, method, status, code) => {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': revision,
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const response = await (
      await start()
    ).post(
      { id: 1, method, params: { _meta } },
      { 'mcp-protocol-version': revision, 'mcp-method': method, ...headers },
    );
    expect(response.status).toBe(status);
    expect(await response.json()).toMatchObject(code ? { error: { code } } : { result: { resultType: 'complete' } });
  });
});
