import { describe, expect, test, vi } from 'vitest';
import { causeOf, connect, guard, run, startStandIn } from './stand-in.js';

const PATIENCE = { timeout: 20_000 };
const pass = () => ({ valid: true });
const rpcError = (code) => (response, id) =>
  response.end(JSON.stringify({ jsonrpc: '2.0', id, error: { code, message: 'desk@example.test' } }));
const stream = (response) => response.setHeader('content-type', 'text/event-stream');
const huge = (id) => JSON.stringify({ jsonrpc: '2.0', id, result: { valid: true, info: 'x'.repeat(5000) } });

test.each([
  ['a 401', 'error', (response) => response.writeHead(401).end()],
  ['a 503', 'unreachable', (response) => response.writeHead(503).end()],
  ['a redirect', 'error', (response) => response.writeHead(307, { location: '/mcp' }).end()],
  ['a cut connection', 'unreachable', (response) => response.destroy()],
  ['an internal error', 'error', rpcError(-32603)],
  ['a timeout error', 'timeout', rpcError(-32000)],
  ['an empty 204', 'bad_result', (response) => response.writeHead(204).end()],
  ['HTML', 'bad_result', (response) => response.end('<p>desk@example.test')],
  ['another id', 'bad_result', (response) => response.end('{"jsonrpc":"2.0","id":"x","result":{"valid":true}}')],
  [
    'two verdicts',
    'bad_result',
    (response, id) => response.end(`{"jsonrpc":"2.0","id":${id},"result":{"valid":false,"valid":true}}`),
  ],
  ['an oversized body', 'bad_result', (response, id) => response.end(huge(id))],
  ['an oversized event', 'bad_result', (response, id) => stream(response).end(`data: ${huge(id)}\n\n`)],
  ['a stream with no answer', 'unreachable', (response) => stream(response).end(': bye\n\n')],
])('%s is a failure with the cause %s, and is not retried', async (_name, cause, answer) => {
  const server = await startStandIn({ invoke: (_, { response, id }) => void answer(response, id) });
  const error = await run(await connect({ endpoint: server.url }, { messageSize: 4096 })).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'InterceptorFailure', cause });
  expect(error.message).not.toContain('desk@');
  expect(server.sent('interceptor/invoke')).toHaveLength(1);
});

test('a refused key is named as the reason, and no credential is logged', async () => {
  const server = await startStandIn({
    intercept: (_, { headers }, response) => response.writeHead(401).end(headers.authorization),
  });
  const log = vi.fn();
  const source = await connect(
    { endpoint: `${server.url.replace('//', '//user:hush@')}?key=hush`, headers: { authorization: 'Bearer hush' } },
    { logger: { debug: log, info: log, warn: log, error: log } },
  );
  expect(source.failure.reason).toContain('401');
  expect(log).toHaveBeenCalled();
  expect(JSON.stringify([log.mock.calls, source.label, source.failure])).not.toContain('hush');
});

test('trouble during the handshake does not make an MCP server pass for a plain one', async () => {
  let troubles = 2;
  const server = await startStandIn({
    intercept: (_, __, response) => troubles-- > 0 && response.writeHead(503).end(),
    invoke: pass,
  });
  const source = await connect({ endpoint: server.url });
  await expect.poll(() => source.interceptors, PATIENCE).toBeDefined();
  await run(source);
  expect(server.sent('interceptor/invoke')[0].params.payload).toEqual({ name: 'delete' });
});

describe('reconnecting', () => {
  test('a server that comes up late is found, and is asked again after it is replaced', async () => {
    const { url, port, close } = await startStandIn({});
    await close();
    const source = await connect({ endpoint: url });
    expect(source.failure).toEqual({ cause: 'unreachable', reason: 'connection refused (ECONNREFUSED)' });
    const changed = vi.fn();
    source.onChange(changed);

    const first = await startStandIn({ port, invoke: pass });
    await expect.poll(() => source.interceptors?.length, PATIENCE).toBe(1);
    await Promise.all([run(source), run(source)]);
    expect([source.failure, first.sent('interceptors/list').length]).toEqual([undefined, 1]);
    expect(changed).toHaveBeenCalled();

    await first.close();
    expect(await causeOf(run(source))).toBe('unreachable');
    await startStandIn({ port, invoke: pass, interceptors: [guard, { ...guard, name: 'new' }] });
    await expect.poll(() => source.interceptors.length, PATIENCE).toBe(2);
    expect(await causeOf(run(source))).toBe('ok');
  });

  test('a slow call outlasts the reconnection that another call causes, but does not hold up closing', async () => {
    const releases = [];
    const server = await startStandIn({
      invoke: ({ payload }, { response }) =>
        payload.cut ? void response.destroy() : new Promise((release) => releases.push(release)),
    });
    const source = await connect({ endpoint: server.url });
    const [finished, abandoned] = [causeOf(run(source)), causeOf(run(source))];
    await expect.poll(() => releases.length, PATIENCE).toBe(2);
    expect(await causeOf(run(source, { payload: { cut: true } }))).toBe('unreachable');
    await source.discovery;
    releases[0](pass());
    expect(await Promise.race([finished, abandoned])).toBe('ok');
    await source.close();
    expect((await Promise.all([finished, abandoned])).sort()).toEqual(['ok', 'unreachable']);
  });

  test('a server that begins to insist on a handshake gets one', async () => {
    let insists = false;
    const server = await startStandIn({
      invoke: pass,
      intercept: ({ method }, { headers }, response) =>
        (method === 'initialize' ? !insists : insists && !headers['mcp-session-id']) && response.writeHead(400).end(),
    });
    const source = await connect({ endpoint: server.url });
    expect(await causeOf(run(source))).toBe('ok');
    insists = true;
    expect(await causeOf(run(source))).toBe('error');
    await expect.poll(() => causeOf(run(source)), PATIENCE).toBe('ok');
  });

  test('an expired session costs no call, and the interceptor runs once', async () => {
    const invoke = vi.fn(pass);
    const server = await startStandIn({
      invoke,
      intercept: ({ method }, { headers }, response) =>
        method === 'interceptor/invoke' && headers['mcp-session-id'] === 'session-1' && response.writeHead(404).end(),
    });
    expect(await run(await connect({ endpoint: server.url }))).toEqual({ valid: true });
    expect(invoke).toHaveBeenCalledOnce();
  });
});

describe('the circuit breaker', () => {
  const times = async (count, work) => {
    const causes = [];
    while (causes.length < count) causes.push(await causeOf(work()));
    return causes;
  };

  test('opens for one interceptor after five failures, and closes by itself', async () => {
    let broken = true;
    const server = await startStandIn({
      interceptors: [guard, { ...guard, name: 'sibling' }],
      invoke: ({ name, config }) => (broken && name === 'guard' && !config ? {} : pass()),
    });
    const source = await connect({ endpoint: server.url });
    expect(await times(6, () => run(source))).toEqual([...Array(5).fill('bad_result'), 'circuit_open']);
    expect([source.circuitOpen, server.sent('interceptor/invoke').length]).toEqual([true, 5]);
    expect(await causeOf(run(source, { name: 'sibling' }))).toBe('ok');
    expect(await causeOf(run(source, { config: { other: true } }))).toBe('ok');
    broken = false;
    await expect.poll(() => causeOf(run(source)), PATIENCE).toBe('ok');
    expect(source.circuitOpen).toBe(false);
  });

  test.each([
    ['denials', () => ({ valid: false })],
    ['payloads that are too large', (_, { response }) => void response.writeHead(413).end()],
    ['invalid params', (_, { response, id }) => void rpcError(-32602)(response, id)],
  ])('is not tripped by %s', async (_name, invoke) => {
    const source = await connect({ endpoint: (await startStandIn({ invoke })).url });
    expect(await times(8, () => run(source))).not.toContain('circuit_open');
  });

  test.each([
    ['TimeoutError', true],
    ['AbortError', false],
  ])('a call aborted with %s is cancelled at the server, and counts: %s', async (name, counts) => {
    let controller;
    const server = await startStandIn({ invoke: () => controller.abort(new DOMException('', name)) });
    const source = await connect({ endpoint: server.url });
    await times(5, () => run(source, {}, { signal: (controller = new AbortController()).signal }));
    expect(source.circuitOpen).toBe(counts);
    await expect.poll(() => server.sent('notifications/cancelled').length, PATIENCE).toBe(5);
  });
});
