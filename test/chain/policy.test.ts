import { createHash } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { createChain } from '../../src/index.js';
import { boundaryWith, textResult, toolCall } from '../support/boundary.js';
import { until } from '../support/cli.js';
import { both, deny, entriesOf, memorySink, never, stamp, validator } from '../support/interceptors.js';

const call = (chain, name = 't', id = undefined) =>
  chain.execute({
    event: 'tools/call',
    phase: 'request',
    payload: { name },
    context: { principal: id && { type: 'user', id } },
  });
const refuser = validator('no', () => deny());

describe('when', () => {
  const chain = createChain({
    entries: [{ interceptor: refuser, when: { tools: ['gh.*'], exceptTools: ['gh.read'], principals: ['bot-*'] } }],
  });
  test.each([
    ['gh.write', 'bot-1', true],
    ['gh.read', 'bot-1', false],
    ['fs.write', 'bot-1', false],
    ['gh.write', 'other', false],
    ['gh.write', undefined, true],
    [7, 'bot-1', true],
  ])('tool %s called by %s is checked: %s', async (tool, principal, checked) => {
    expect((await call(chain, tool, principal)).results.length === 1).toBe(checked);
  });
});

describe('enforcePercent', () => {
  const callers = Array.from({ length: 400 }, (_, index) => `caller-${index}`);
  const enforced = async (enforcePercent) => {
    const chain = createChain({ entries: [{ interceptor: refuser, enforcePercent }] });
    const results = await Promise.all(callers.map((id) => call(chain, 't', id)));
    expect(
      results.every(
        ({ results: [{ effect }], status }) => effect === (status === 'success' ? 'would_block' : 'blocked'),
      ),
    ).toBe(true);
    return callers.filter((_, index) => results[index].status !== 'success');
  };

  test('enforces for the callers that the documented hash picks, so raising it only adds callers', async () => {
    const share = (id) => parseInt(createHash('sha256').update(`no\n${id}`).digest('hex').slice(0, 8), 16) / 2 ** 32;
    for (const percent of [0, 10, 50, 100])
      expect(await enforced(percent)).toEqual(callers.filter((id) => share(id) < percent / 100));
  });

  test('enforces for an anonymous caller, whatever its session', async () => {
    const sides = boundaryWith([{ interceptor: refuser, enforcePercent: 0 }], { caller: { sessionId: 'any' } });
    await sides.fromClient(toolCall(1));
    expect(sides.atServer()).toEqual([]);
  });

  test('evidence carries across a promotion, but not across a change of config', () => {
    const hashOf = (entry) =>
      boundaryWith([{ interceptor: refuser, ...entry }]).audit.policies[0].interceptors[0].configHash;
    expect(new Set([{ overrides: { mode: 'audit' } }, { enforcePercent: 10 }, {}].map(hashOf)).size).toBe(1);
    expect(
      new Set([{}, { config: { a: 1 } }, { overrides: { failOpen: true } }, { when: { tools: ['a'] } }].map(hashOf))
        .size,
    ).toBe(4);
  });
});

describe('the background lane', () => {
  const steps = ({ audit }) =>
    audit.shadows.flatMap((shadow) => shadow.steps.map(({ outcome, cause }) => cause ?? outcome));

  test('starts after the message has moved on, with the payload at its own position', async () => {
    const seen = vi.fn(() => ({ modified: false }));
    const sides = boundaryWith([stamp('a'), stamp('b', { mode: 'audit', handler: seen }), stamp('c')]);
    sides.fromClient(toolCall(1));
    expect(sides.atServer()[0].params.trail).toEqual(['a', 'c']);
    expect(seen).not.toHaveBeenCalled();
    expect(sides.audit.decisions[0].deferred).toMatchObject([{ interceptor: 'b' }]);
    await sides.engine.close();
    expect(seen.mock.calls[0][0].payload.trail).toEqual(['a']);
  });

  test.each([{ concurrency: 1, queue: 1 }, { bytes: 200 }])(
    'sheds beyond %j, and records what shutdown cut off',
    async (shadow) => {
      const sides = boundaryWith([{ interceptor: validator('slow', never, { mode: 'audit' }), shadow }]);
      for (const id of [1, 2, 3, 4]) sides.fromClient(toolCall(id));
      expect(sides.atServer()).toHaveLength(4);
      await sides.engine.close(20);
      expect(steps(sides)).toEqual(['shed', 'shed', 'shutdown', 'shutdown']);
    },
  );
});

describe('a source', () => {
  function fakeSource() {
    const listeners = new Set();
    let settle;
    const source = {
      label: 'far',
      unreadable: [],
      circuitOpen: false,
      discovery: new Promise((done) => (settle = done)),
      onChange: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
      answer(interceptors) {
        Object.assign(source, interceptors ? { interceptors } : { failure: { cause: 'unreachable', reason: 'down' } }, {
          discovery: undefined,
        });
        listeners.forEach((listener) => listener());
        settle();
      },
    };
    return source;
  }

  test('is waited for while it is being discovered', async () => {
    const source = fakeSource();
    const running = call(createChain({ entries: [{ source }] }));
    source.answer([stamp('found')]);
    expect((await running).finalPayload.trail).toEqual(['found']);
  });

  test('in audit mode is not waited for, and its steps are recorded once it is found', async () => {
    const source = fakeSource();
    const sides = boundaryWith([{ source, overrides: { mode: 'audit' } }]);
    sides.fromClient(toolCall(1));
    expect(sides.atServer()).toHaveLength(1);
    source.answer([refuser]);
    await sides.engine.close();
    expect(sides.audit.shadows[0].steps).toMatchObject([{ subject: { interceptor: 'no' }, effect: 'would_block' }]);
  });

  test('that is down is no bypass, and is used as soon as it answers', async () => {
    const source = fakeSource();
    const chain = createChain({ entries: [{ source }], routing: { 'tools/call': { request: ['v'] } } });
    source.answer(undefined);
    expect(await call(chain)).toMatchObject({
      status: 'validation_failed',
      results: [{ interceptor: 'far', cause: 'unreachable' }],
    });
    source.answer([validator('v')]);
    expect((await call(chain)).status).toBe('success');
  });

  test.each([
    ['a name clash', {}, [[validator('local')]]],
    ['a missing name', { name: 'wanted' }, [[validator('v')]]],
    ['another type', { type: 'mutation' }, [[validator('v')]]],
    [
      'bad config',
      { config: { a: 1 } },
      [[validator('v', undefined, { configSchema: { additionalProperties: false } })]],
    ],
    ['fewer hooks than before', {}, [[validator('v')], [validator('v', undefined, { hooks: both('ping') })]]],
    ['audit mode where it was active', {}, [[validator('v')], [validator('v', undefined, { mode: 'audit' })]]],
    [
      'failOpen where it was closed',
      {},
      [[validator('v')], [validator('v', undefined, { failOpen: true })], [validator('v')]],
    ],
  ])('with %s fails until a reload', async (_name, entry, discoveries) => {
    const source = fakeSource();
    const chain = createChain({ entries: entriesOf([validator('local'), { source, ...entry }]) });
    discoveries.forEach(source.answer);
    expect((await call(chain)).results.filter(({ effect }) => effect === 'blocked')).toMatchObject([
      { cause: 'bad_result' },
    ]);
  });
});

test('a call in flight finishes on the policy that it began with', async () => {
  const sides = boundaryWith([stamp('old')]);
  sides.fromClient(toolCall(1));
  const retired = vi.fn();
  sides.engine.reload({ entries: entriesOf([stamp('new')]) }).then(retired);
  await sides.fromClient(toolCall(2));
  expect(retired).not.toHaveBeenCalled();
  for (const id of [1, 2]) sides.fromServer({ id, result: textResult('x') });
  expect(sides.atClient().map(({ result }) => result.trail)).toEqual([['old'], ['new']]);
  await until(() => retired.mock.calls.length);
});

test('a strict log that cannot record a decision stops the message', async () => {
  const sides = boundaryWith([], { audit: { ...memorySink(), decision: () => Promise.reject(new Error('full')) } });
  await sides.fromClient(toolCall(1));
  expect([sides.atServer(), sides.atClient()]).toMatchObject([[], [{ id: 1, error: { code: -32603 } }]]);
});

test('an MCP revision outside compat warns once, and the guard still runs', async () => {
  const logger = { debug() {}, info() {}, error() {}, warn: vi.fn() };
  const sides = boundaryWith([{ ...refuser, compat: { minProtocol: '2024-11-05', maxProtocol: '2025-12-31' } }], {
    logger,
  });
  const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' };
  for (const id of [1, 2]) await sides.fromClient(toolCall(id, 't', {}, { _meta }));
  expect(logger.warn).toHaveBeenCalledOnce();
  expect(sides.atServer()).toEqual([]);
});
