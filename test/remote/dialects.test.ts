import { describe, expect, test } from 'vitest';
import { causeOf, connect, guard, hooks, run, startStandIn, trace } from './stand-in.js';

const events = ['tools/call'];
const bothPhases = ['request', 'response'].map((phase) => ({ events, phase }));
const denial = { valid: false, severity: 'error', messages: [{ message: 'no', severity: 'error' }] };

async function against(behaviour, settings = {}) {
  const server = await startStandIn(behaviour);
  const source = await connect({ endpoint: server.url, ...settings });
  return { server, source, payloads: () => server.sent('interceptor/invoke').map(({ params }) => params.payload) };
}

test('the Go SDK: one hook, "both", "enforce" or "", and nested results', async () => {
  const hook = { events, phase: 'both' };
  const { source, payloads } = await against({
    sse: true,
    interceptors: [
      { name: 'guard', type: 'validation', hook, mode: 'enforce' },
      { name: 'rewrite', type: 'mutation', hook, mode: '' },
    ],
    invoke: ({ name }) =>
      name === 'guard'
        ? { type: 'validation', durationMs: 0, validation: denial }
        : { type: 'mutation', durationMs: 0, mutation: { modified: true }, payload: { name: 'read' } },
  });
  const expected = { hooks: bothPhases, mode: 'active', remote: true };
  expect(source.interceptors).toMatchObject([expected, expected]);
  expect(await run(source)).toMatchObject(denial);
  expect(await run(source, { name: 'rewrite' })).toMatchObject({ modified: true, payload: { name: 'read' } });
  expect(payloads()[0]).toEqual({ name: 'delete' });
});

test('the C# SDK: flat results, no mode, and sinks', async () => {
  const { source } = await against({
    sse: true,
    interceptors: [guard, { name: 'log', type: 'sink', hooks }],
    invoke: ({ name }) => (name === 'log' ? { type: 'sink', recorded: false } : { type: 'validation', ...denial }),
  });
  expect(source.interceptors.map(({ type, mode }) => [type, mode])).toEqual([
    ['validation', undefined],
    ['validation', 'audit'],
  ]);
  expect(await run(source)).toMatchObject(denial);
  expect(await run(source, { name: 'log' })).toEqual({ valid: true });
});

test('the TypeScript and Python drafts: top-level events, nulls, and results with no type', async () => {
  const nulls = { version: null, failOpen: null, compat: null, configSchema: null };
  const { source } = await against({
    interceptors: [
      { ...guard, ...nulls, mode: 'active', priorityHint: { request: 5, response: null } },
      { name: 'watch', type: 'observability', events, phase: 'response' },
    ],
    invoke: () => ({ valid: false, severity: null, messages: null, validation: null }),
  });
  expect(source.interceptors).toMatchObject([
    { mode: 'active', priorityHint: { request: 5 } },
    { mode: 'audit', hooks: [{ events, phase: 'response' }] },
  ]);
  expect(await run(source)).toEqual({ valid: false });
});

test('LangGuard: plain POST with a key, wrapped payloads, and a verdict of its own', async () => {
  const langguard = { verdict: 'ASK', bundle_revision: 'sha256:1', policy_escalation: { referenceId: 'LG-1' } };
  const { server, source, payloads } = await against(
    {
      speaks: 'plain',
      intercept: (_, { headers }, response) => headers.authorization !== 'Bearer key' && response.writeHead(401).end(),
      interceptors: [{ ...guard, hooks: [{ events, phase: 'both' }], mode: 'enforce', failOpen: false }],
      invoke: () => ({ type: 'validation', validation: denial, langguard }),
    },
    { headers: { Authorization: 'Bearer key' } },
  );
  expect(await run(source)).toMatchObject({
    ...denial,
    vendor: { verdict: 'ASK', reference: 'LG-1', revision: 'sha256:1' },
  });
  const response = { phase: 'response', payload: { content: [] } };
  await run(source, response, { request: { name: 'delete', arguments: { id: 1 } } });
  await run(source, response);
  expect(payloads()).toEqual([
    { method: 'tools/call', params: { name: 'delete' } },
    { method: 'tools/call', params: { name: 'delete', arguments: { id: 1 } }, result: { content: [] } },
    { method: 'tools/call', params: { name: 'delete' }, result: { content: [] } },
  ]);
  expect(server.sent('interceptor/invoke')[0].headers).not.toHaveProperty('mcp-protocol-version');
});

test('trace context travels in context, _meta and the headers, inside the session', async () => {
  const { server, source } = await against({ invoke: () => ({ valid: true }) });
  await run(source, { timeoutMs: 12.5 });
  expect(server.sent('interceptor/invoke')).toMatchObject([
    {
      params: { _meta: trace, context: { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16) }, timeoutMs: 13 },
      headers: { ...trace, 'mcp-session-id': 'session-1', 'mcp-protocol-version': '2025-06-18' },
    },
  ]);
  expect(await causeOf(run(source, {}, { trace: { baggage: 'a=\n\u2603' } }))).toBe('ok');
  await source.close();
  expect(server.sent('DELETE')).toHaveLength(1);
});

describe('verdicts', () => {
  test.each([
    [{ valid: true, validation: denial }],
    [{ ...denial, validation: { valid: true } }],
    [{ valid: false, severity: 'warn', validation: denial }],
    [{ ...denial, validation: { valid: false, severity: 'warn' } }],
    [{ ...denial, validation: 'junk' }],
  ])('the block wins in %j', async (result) => {
    expect(await run((await against({ invoke: () => result })).source)).toMatchObject(denial);
  });

  test.each([
    ['validation', null],
    ['validation', {}],
    ['validation', { valid: 'true' }],
    ['validation', { valid: true, validation: { valid: 'false' } }],
    ['validation', { type: 'mutation', valid: true }],
    ['validation', { valid: true, resultType: 'input_required' }],
    ['mutation', { modified: true }],
    ['mutation', { valid: true }],
    ['mutation', { modified: false, validation: denial }],
    ['mutation', { modified: true, payload: { method: 'tools/call' } }],
  ])('to a %s interceptor, %j is a bad result', async (type, result) => {
    const { source } = await against({ interceptors: [{ ...guard, type }], invoke: () => result });
    expect(await causeOf(run(source))).toBe('bad_result');
  });
});

describe('a mutated payload comes back bare', () => {
  const [method, changed, error] = ['tools/call', { a: 1 }, { code: 1, message: 'clean' }];
  const mutate = async (payload, phase, answered) => {
    const behaviour = {
      interceptors: [{ ...guard, type: 'mutation' }],
      invoke: () => ({ modified: true, payload: answered }),
    };
    return (await run((await against(behaviour, { payload })).source, { phase })).payload;
  };

  test.each([
    ['envelope', 'request', { method, params: changed }, changed],
    ['envelope', 'request', changed, changed],
    ['envelope', 'response', { result: changed }, changed],
    ['envelope', 'response', { method, error }, { error }],
    ['exchange', 'response', { method, params: {}, result: changed }, changed],
    ['bare', 'request', { method, params: changed }, changed],
    ['bare', 'response', { result: changed }, { result: changed }],
  ])('sent as %s in a %s and answered %j', async (shape, phase, answered, bare) => {
    expect(await mutate(shape, phase, answered)).toEqual(bare);
  });

  test('unless the mutator changed the method', async () => {
    expect(await causeOf(mutate('envelope', 'request', { method: 'other', params: {} }))).toBe('bad_result');
  });
});

describe('lists', () => {
  test('every page is read, and an unreadable descriptor is reported without spoiling the rest', async () => {
    const { source } = await against({
      list: ({ cursor }) =>
        cursor
          ? { interceptors: [{ ...guard, name: 'second' }, guard], nextCursor: null }
          : { interceptors: [guard, { ...guard, name: 'odd', type: 'odd' }, 7], nextCursor: 'more' },
    });
    expect(source.interceptors.map(({ name }) => name)).toEqual(['guard', 'second']);
    expect(source.unreadable.map(({ name }) => name)).toEqual(['odd', undefined, 'guard']);
  });

  test.each([
    ['repeats a cursor', () => ({ interceptors: [], nextCursor: 'again' })],
    ['never runs out of cursors', (_, { id }) => ({ interceptors: [], nextCursor: String(id) })],
    ['has no array', () => ({})],
  ])('a list that %s is no discovery', async (_name, list) => {
    expect((await against({ list })).source).toMatchObject({
      interceptors: undefined,
      failure: { cause: 'bad_result' },
    });
  });
});

test('a null `error` beside a result, or a null `result` beside an error, counts as absent', async () => {
  const answering = async (members) => {
    const invoke = (_, { response, id }) => void response.end(JSON.stringify({ jsonrpc: '2.0', id, ...members }));
    return run((await against({ speaks: 'plain', invoke })).source);
  };
  expect(await answering({ result: denial, error: null })).toEqual(denial);
  expect(await causeOf(answering({ result: null, error: { code: -32000 } }))).toBe('timeout');
  expect(await causeOf(answering({ result: { valid: true }, error: { code: -32000 } }))).toBe('bad_result');
});

test('a mild severity outside a nested denial does not soften it', async () => {
  const validation = { valid: false, messages: denial.messages };
  const { source } = await against({ invoke: () => ({ severity: 'info', validation }) });
  expect(await run(source)).toEqual(validation);
});

test('a stray % in the password of a URL is sent as written', async () => {
  const server = await startStandIn({});
  await connect({ endpoint: server.url.replace('//', '//user:50%off%21@') });
  expect(server.sent('initialize')[0].headers.authorization).toBe(`Basic ${btoa('user:50%off!')}`);
});
