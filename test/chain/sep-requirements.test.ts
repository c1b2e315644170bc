// One test for each MUST of SEP-2624 that concerns a chain.
import { describe, expect, test, vi } from 'vitest';
import { createChain } from '../../src/index.js';
import { both, crash, deny, entriesOf, mutator, never, sleep, stamp, validator } from '../support/interceptors.js';

const chainOf = (...list) => createChain({ entries: entriesOf(list) });
const run = (list, params = {}) =>
  chainOf(...list).execute({ event: 'tools/call', phase: 'request', payload: { name: 't' }, ...params });
const names = ({ results }) => results.map(({ interceptor }) => interceptor);

describe('SEP-2624', () => {
  test('validators MUST NOT modify the payload', async () => {
    const payload = { name: 't', arguments: { a: 1 } };
    const meddler = validator('meddler', ({ payload }) => ((payload.arguments.a = 2), { valid: true }), {
      failOpen: true,
    });
    const returner = validator('returner', () => ({ valid: true, modified: true, payload: {} }));
    const result = await run([meddler, returner], { payload });
    expect(result.finalPayload).toEqual({ name: 't', arguments: { a: 1 } });
    expect(result.results[0].outcome).toBe('failed');
    expect(Object.isFrozen(payload.arguments)).toBe(false);
  });

  test.each([undefined, null, true, {}, { valid: 'true' }, { modified: false }])(
    'a validator MUST return a ValidationResult, not %j',
    async (value) => {
      expect(await run([validator('v', () => value)])).toMatchObject({
        status: 'validation_failed',
        results: [{ cause: 'bad_result' }],
      });
    },
  );

  test.each([undefined, { valid: true }, { modified: true }, { modified: true, payload: 'text' }])(
    'a mutator MUST return a MutationResult, not %j',
    async (value) => {
      expect(await run([mutator('m', () => value)])).toMatchObject({
        status: 'mutation_failed',
        results: [{ cause: 'bad_result' }],
      });
    },
  );

  test('implementations MUST follow the trust-boundary order, by direction and not by phase', async () => {
    const list = [validator('v'), stamp('m')];
    expect(names(await run(list))).toEqual(['m', 'v']);
    expect(names(await run(list, { phase: 'response' }))).toEqual(['v', 'm']);
    expect(names(await run(list, { direction: 'receiving' }))).toEqual(['v', 'm']);
    expect(names(await run(list, { phase: 'response', direction: 'sending' }))).toEqual(['m', 'v']);
  });

  test('sending: a mutation error MUST halt the chain before validation runs', async () => {
    const later = vi.fn();
    const result = await run([validator('v', later), mutator('a', crash), mutator('b', later)]);
    expect(later).not.toHaveBeenCalled();
    expect(result).toMatchObject({ status: 'mutation_failed', abortedAt: { interceptor: 'a', type: 'mutation' } });
    expect(names(result)).toEqual(['a']);
    expect(JSON.stringify(result)).not.toContain('crash text');
  });

  test('receiving: a validation error MUST prevent mutations from running', async () => {
    const later = vi.fn();
    const result = await run([mutator('m', later), validator('v', () => deny())], { direction: 'receiving' });
    expect(later).not.toHaveBeenCalled();
    expect(result).toMatchObject({
      status: 'validation_failed',
      abortedAt: { interceptor: 'v', reason: 'no', type: 'validation' },
    });
  });

  test('mutations MUST be atomic', async () => {
    expect(await run([stamp('a'), mutator('b', crash)])).not.toHaveProperty('finalPayload');
    expect(await run([stamp('a'), validator('v', () => deny())])).not.toHaveProperty('finalPayload');
  });

  test('mutations MUST be invoked sequentially, by priority and then by code point', async () => {
    const slow = stamp('slow');
    const result = await run([
      stamp('😀'),
      stamp('～'),
      stamp('a'),
      stamp('Z'),
      mutator('slow', (invocation) => sleep(5).then(() => slow.handler(invocation)), { priorityHint: { request: -5 } }),
      stamp('last', { priorityHint: 1 }),
      { interceptor: stamp('overridden', { priorityHint: -99 }), overrides: { priorityHint: { response: -1 } } },
    ]);
    expect(result.finalPayload.trail).toEqual(['slow', 'Z', 'a', 'overridden', '～', '😀', 'last']);
  });

  test.each(['warn', 'info'])('severity %s MUST NOT block', async (severity) => {
    expect((await run([validator('v', () => deny(severity))])).status).toBe('success');
  });

  test('all validations MUST complete, and then an error rejects', async () => {
    let release;
    const released = new Promise((done) => (release = done));
    const result = await run([
      validator('waits-for-the-last', () => released.then(() => deny())),
      validator('quick', () => deny()),
      validator('last', () => (release(), deny('warn'))),
    ]);
    expect(result).toMatchObject({
      abortedAt: { interceptor: 'waits-for-the-last' },
      validationSummary: { errors: 2, warnings: 1, infos: 0 },
    });
    expect(result.results).toHaveLength(3);
  });

  test('interceptors in audit mode MUST NOT block, whatever their results', async () => {
    const mode = 'audit';
    const list = [
      validator('no', () => deny(), { mode }),
      validator('crash', crash, { mode }),
      stamp('a', { mode }),
      stamp('b'),
    ];
    const result = await run([...list, { interceptor: mutator('hung', never, { mode }), overrides: { timeoutMs: 5 } }]);
    expect(result).toMatchObject({ status: 'success', finalPayload: { trail: ['b'] } });
    expect(result.results.map(({ effect }) => effect)).toEqual([
      'would_change',
      'changed',
      'would_block',
      'would_block',
      'would_block',
    ]);
  });

  test.each([crash, never])('with failOpen, a failure MUST let the message proceed (%o)', async (handler) => {
    const overrides = { failOpen: true, timeoutMs: 20 };
    const result = await run([
      { interceptor: mutator('a', handler), overrides },
      stamp('b'),
      { interceptor: validator('v', handler), overrides },
    ]);
    expect(result).toMatchObject({ status: 'success', finalPayload: { trail: ['b'] } });
  });

  test('interceptors MUST default to failOpen: false, and a failure MUST then block', async () => {
    expect((await run([validator('v', crash)])).status).toBe('validation_failed');
    expect((await run([validator('v', () => Promise.reject(new Error('x')))])).status).toBe('validation_failed');
    const hung = await run([{ interceptor: validator('v', never), overrides: { timeoutMs: 5 } }]);
    expect(hung).toMatchObject({ status: 'timeout', abortedAt: { type: 'timeout' } });
  });

  test('implementations MUST reject override hooks that widen the declared ones', () => {
    const narrow = (declared, hooks) => () =>
      chainOf({ interceptor: validator('v', undefined, { hooks: declared }), overrides: { hooks } });
    const request = (...events) => [{ events, phase: 'request' }];
    expect(narrow(request('tools/call'), request('tools/list'))).toThrow(/may only narrow/);
    expect(narrow(request('tools/call'), both('tools/call'))).toThrow(/response/);
    expect(narrow(request('tools/call'), request('tools/*'))).toThrow(/may only narrow/);
    expect(narrow(request('tools/*'), request('*'))).toThrow(/may only narrow/);
    expect(narrow(request('tools/*'), request('tools/call'))).not.toThrow();
    expect(narrow(request('*'), request('notifications/message', 'custom/*'))).not.toThrow();
  });

  test('an override hook MUST be a subset, and only that subset runs', async () => {
    const entry = {
      interceptor: validator('v', () => deny()),
      overrides: { hooks: [{ events: ['tools/call'], phase: 'response' }] },
    };
    expect((await run([entry])).status).toBe('success');
    expect((await run([entry], { phase: 'response' })).status).toBe('validation_failed');
  });

  test('implementations MUST cancel the entire chain when its timeout is exceeded', async () => {
    const signals = [];
    const hung = (_invocation, { signal }) => (signals.push(signal), never());
    const later = vi.fn();
    const result = await run([mutator('m', hung, { failOpen: true }), validator('v', later)], { timeoutMs: 200 });
    expect(result).toMatchObject({ status: 'timeout', abortedAt: { interceptor: 'v' } });
    expect(signals.map(({ reason }) => reason.name)).toEqual(['TimeoutError']);
    expect(later).not.toHaveBeenCalled();
  });

  test('interceptor configuration and payloads MUST be validated before processing', async () => {
    const configSchema = { type: 'object', properties: { level: { type: 'number' } }, additionalProperties: false };
    const interceptor = validator('v', undefined, { configSchema });
    expect(() => chainOf({ interceptor, config: { level: 'high' } })).toThrow(
      'entries[0].config.level: must be number',
    );
    await expect(run([interceptor], { config: { v: { other: 1 } } })).rejects.toThrow('config.v.other');
    const circular = {};
    circular.self = circular;
    await expect(run([interceptor], { payload: circular })).rejects.toThrow(/circular/);
  });
});

describe('rulings', () => {
  test.each([
    [{ valid: true, severity: 'error' }, 'success'],
    [{ valid: false }, 'validation_failed'],
    [{ valid: false, severity: 'fatal', messages: 'broken' }, 'validation_failed'],
    [{ valid: false, severity: 'warn', messages: [{ message: 'x', severity: 'error' }] }, 'success'],
    [{ valid: false, messages: [{ message: 'x', severity: 'warn' }] }, 'success'],
    [{ valid: false, messages: [{ message: 'x', severity: 'warn' }, { message: 'y' }] }, 'validation_failed'],
  ])('%j gives %s, even with failOpen', async (value, status) => {
    expect((await run([validator('v', () => value, { failOpen: true })])).status).toBe(status);
  });

  test('modified: false keeps the input, whatever payload holds', async () => {
    expect((await run([mutator('m', () => ({ modified: false, payload: { other: 1 } }))])).finalPayload).toEqual({
      name: 't',
    });
  });

  test.each([
    ['*', 'custom/thing', 1],
    ['*', 'llm/completion', 1],
    ['*', 'initialize', 0],
    ['*', 'interceptor/invoke', 0],
    ['*', 'notifications/message', 0],
    ['notifications/message', 'notifications/message', 1],
    ['resources/*', 'resources/templates/list', 1],
    ['resources/*', 'tools/call', 0],
  ])('hook %s on %s runs %i', async (pattern, event, count) => {
    expect((await run([validator('v', undefined, { hooks: both(pattern) })], { event })).results).toHaveLength(count);
  });

  test("a mutator cannot change the protocol's own fields", async () => {
    const _meta = { progressToken: 1, traceparent: 'x', 'io.modelcontextprotocol/protocolVersion': 'v', mine: 1 };
    const payload = { name: 't', taskId: 'forged', _meta: { 'dev.mcp/forged': 1, mine: 2 } };
    const result = await run([mutator('m', () => ({ modified: true, payload }))], {
      payload: { name: 't', requestState: 's', _meta },
    });
    expect(result.finalPayload).toEqual({ name: 't', requestState: 's', _meta: { ..._meta, mine: 2 } });
  });

  test('a rename needs allowRename, and validators that had run then run again', async () => {
    const interceptor = mutator('m', () => ({ modified: true, payload: { name: 'delete' } }));
    expect((await run([interceptor])).status).toBe('mutation_failed');
    const guard = { interceptor: validator('v', () => deny()), when: { tools: ['del*'] } };
    const result = await run([{ interceptor, allowRename: true }, validator('any'), guard], { direction: 'receiving' });
    expect([result.status, names(result)]).toEqual(['validation_failed', ['any', 'm', 'any', 'v']]);
  });

  test('suggestions and vendor keys pass through, and are not acted on', async () => {
    const extra = { suggestions: [{ path: 'name', value: 'x' }], acme: { score: 1 } };
    expect(await run([validator('v', () => ({ valid: true, ...extra }))])).toMatchObject({
      results: [extra],
      finalPayload: { name: 't' },
    });
  });

  test('a signal cancels the run and aborts its handlers', async () => {
    const controller = new AbortController();
    let seen;
    const running = run([validator('v', (_invocation, { signal }) => ((seen = signal), never()), { failOpen: true })], {
      signal: controller.signal,
    });
    controller.abort();
    expect(await running).toMatchObject({ status: 'cancelled', results: [] });
    expect(seen.aborted).toBe(true);
  });

  test('a handler gets its config and the whole context, with no telemetry set up', async () => {
    const handler = vi.fn(() => ({ valid: true }));
    const context = {
      principal: { type: 'user', id: 'u' },
      sessionId: 's',
      traceId: 'a'.repeat(32),
      baggage: { tenant: 'a b' },
    };
    await run([{ interceptor: validator('v', handler), config: { a: 1, b: 1 } }, validator('other', crash)], {
      context,
      config: { v: { b: 2 } },
      interceptors: ['v'],
    });
    expect(handler.mock.calls[0][0]).toMatchObject({
      config: { a: 1, b: 2 },
      context: {
        ...context,
        spanId: expect.stringMatching(/^(?!0+$)[0-9a-f]{16}$/),
        operation: { method: 'tools/call', name: 't' },
      },
    });
    await expect(run([validator('v')], { interceptors: ['typo'] })).rejects.toThrow('no interceptor is named typo');
  });

  test.each([
    [[validator('v'), validator('v')], /"as".*"name"/],
    [[validator('v', undefined, { type: 'sink' })], /type/],
    [[validator('v', undefined, { hooks: [{ events: ['tools/c*'], phase: 'request' }] })], /events/],
    [[validator('v', undefined, { priorityHint: 2 ** 31 })], /priorityHint/],
    [[{ interceptor: validator('v'), overrides: { mode: 'audit' }, enforcePercent: 5 }], /enforcePercent/],
  ])('createChain throws on a chain that cannot work (%#)', (list, message) => {
    expect(() => chainOf(...list)).toThrow(message);
  });

  test('routing selects, and priority still orders', async () => {
    const entries = entriesOf([stamp('a'), stamp('b'), stamp('c')]);
    const chain = createChain({ entries, routing: { 'tools/call': { request: ['c', 'a'] } } });
    expect(names(await chain.execute({ event: 'tools/call', phase: 'request', payload: {} }))).toEqual(['a', 'c']);
    expect(names(await chain.execute({ event: 'tools/call', phase: 'response', payload: {} }))).toEqual([
      'a',
      'b',
      'c',
    ]);
    expect(() => createChain({ entries, routing: { 'tools/list': { request: ['a'] } } })).toThrow(
      'a does not hook tools/list',
    );
    expect(() => createChain({ entries, routing: { 'tools/call': { request: ['z'] } } })).toThrow(
      'no interceptor is named z',
    );
  });
});
