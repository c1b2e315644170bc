import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { boundaryWith, textResult, toolCall } from '../support/boundary.js';
import { both, crash, deny, mutator, never, sleep, stamp, validator } from '../support/interceptors.js';
import { FUZZ, jsonText, objectText, space } from '../support/json-text.js';

const TRACEPARENT = '"traceparent":"00-[0-9a-f]{32}-[0-9a-f]{16}-0[01]"';
const ADDED = new RegExp(
  `"params":\\{"_meta":\\{${TRACEPARENT}\\}\\},|"_meta":\\{${TRACEPARENT}\\},?|${TRACEPARENT},?`,
);

test('a message that nobody mutates arrives byte for byte, apart from trace context', async () => {
  const hooks = [...both('*'), { events: ['notifications/message'], phase: 'request' }];
  const list = [
    validator('pass', undefined, { hooks }),
    mutator('copy', ({ payload }) => ({ modified: true, payload: structuredClone(payload) }), { hooks }),
  ];
  const id = fc.constantFrom('0', '1', '"1"', '1.0', '-5', '"\\u0041"', '9007199254740993');
  const method = fc.constantFrom('tools/call', 'ping', 'custom/x', 'sampling/createMessage');
  const params = fc.oneof(
    fc.constant(''),
    fc.tuple(space, jsonText).map(([gap, value]) => `,"params"${gap}:${gap}{"x":${value}}`),
    fc.tuple(jsonText, objectText).map(([value, meta]) => `,"params":{"x":${value},"_meta":{"mine":${meta}}}`),
  );
  await fc.assert(
    fc.asyncProperty(
      id,
      method,
      params,
      jsonText,
      space,
      fc.boolean(),
      fc.boolean(),
      async (id, method, params, value, gap, fails, reversed) => {
        const sides = boundaryWith(list);
        const [ask, answer] = reversed ? [sides.fromServer, sides.fromClient] : [sides.fromClient, sides.fromServer];
        const [asker, answerer] = reversed
          ? [sides.texts.server, sides.texts.client]
          : [sides.texts.client, sides.texts.server];
        const request = `${gap}{"jsonrpc":"2.0",${gap}"id":${id},"method":"${method}"${params},"unknown":${value}}`;
        const notification = `{"method":"notifications/message"${params},"jsonrpc"${gap}:"2.0"}`;
        const outcome = fails ? `"error":{"code":1,"message":"","data":${value}}` : `"result":{"x":${value}}`;
        const response = `{${outcome},${gap}"id":${id},"jsonrpc":"2.0"}`;
        await ask(request);
        await answer(notification);
        await answer(response);
        expect(answerer[0]).toMatch(ADDED);
        expect([answerer[0].replace(ADDED, ''), ...asker]).toEqual([request, notification, response]);
      },
    ),
    FUZZ,
  );
});

describe('ids', () => {
  test('are per side, and 1 is not "1"', async () => {
    const sides = boundaryWith([stamp('call')]);
    for (const id of [0, 1, '1']) await sides.fromClient(id === '1' ? { id, method: 'ping' } : toolCall(id));
    await sides.fromServer({ id: 1, method: 'ping' });
    await sides.fromClient({ id: 1, result: {} });
    for (const id of ['1', 1, 0]) await sides.fromServer({ id, result: {} });
    expect(sides.atServer().at(-1).result).toEqual({});
    expect(
      sides
        .atClient()
        .slice(1)
        .map(({ id, result }) => [id, result.trail]),
    ).toEqual([
      ['1', undefined],
      [1, ['call']],
      [0, ['call']],
    ]);
  });

  test('keep their digits in an answer of ours', async () => {
    const sides = boundaryWith([validator('v', () => deny())]);
    await sides.fromClient('{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call"}');
    expect(sides.texts.client[0]).toContain('"id":9007199254740993');
  });
});

describe('order', () => {
  const slowOn = (name) => validator('slow', ({ payload }) => (payload.name === name ? never() : { valid: true }));

  test('a request does not queue behind a slow chain, and its cancellation aborts that chain', async () => {
    const sides = boundaryWith([slowOn('slow')]);
    const slow = sides.fromClient(toolCall(1, 'slow'));
    await sides.fromClient(toolCall(2, 'quick'));
    await sides.fromClient({ method: 'notifications/cancelled', params: { requestId: 1 } });
    await slow;
    expect([sides.atServer().map(({ id }) => id), sides.atClient()]).toEqual([[2], []]);
    expect(sides.audit.decisions.at(-1)).toMatchObject({ status: 'cancelled', steps: [{ cause: 'cancelled' }] });
  });

  test("a call's notifications keep their order, ahead of its result and of no other call's", async () => {
    const hooks = [{ events: ['notifications/progress', 'notifications/message'], phase: 'request' }];
    const sides = boundaryWith([
      validator('v', ({ payload }) => sleep(payload.ms).then(() => ({ valid: true })), { hooks }),
    ]);
    for (const id of [1, 2]) await sides.fromClient(toolCall(id, 't', {}, { _meta: { progressToken: id } }));
    await Promise.all([
      sides.fromServer({ method: 'notifications/progress', params: { progressToken: 1, ms: 30 } }),
      sides.fromServer({ id: 2, result: {} }),
      sides.fromServer({ method: 'notifications/message', params: { ms: 10 } }),
      sides.fromServer({ method: 'notifications/progress', params: { progressToken: 1, ms: 0 } }),
      sides.fromServer({ id: 1, result: {} }),
    ]);
    expect(sides.atClient().map(({ id, params }) => id ?? `${params.ms}ms`)).toEqual([2, '30ms', '10ms', '0ms', 1]);
  });
});

describe('a block', () => {
  const traceId = expect.stringMatching(/^[0-9a-f]{32}$/);
  test.each([
    [
      validator('x', () => deny()),
      -32602,
      { validationErrors: [{ interceptor: 'x', severity: 'error', message: 'no' }] },
    ],
    [validator('x', crash), -32603, { interceptor: 'x' }],
    [mutator('x', crash), -32603, { failedInterceptor: 'x' }],
    [
      { interceptor: validator('x', never), overrides: { timeoutMs: 5 } },
      -32000,
      { interceptor: 'x', timeoutMs: 5, phase: 'request' },
    ],
  ])('tells the caller who and why, and no more (%#)', async (entry, code, data) => {
    const sides = boundaryWith([entry]);
    await sides.fromClient(toolCall(1));
    expect(sides.atClient()[0].error).toEqual({
      code,
      message: expect.stringMatching(/^Interceptor/),
      data: { ...data, traceId },
    });
  });

  test('becomes a result that the model can read under onBlock: tool-result', async () => {
    const sides = boundaryWith([validator('x', () => deny())], { onBlock: 'tool-result' });
    await sides.fromClient(toolCall(1));
    await sides.fromClient(
      toolCall(2, 't', {}, { _meta: { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' } }),
    );
    const result = { isError: true, content: [{ type: 'text', text: expect.stringContaining('x: no') }] };
    expect(sides.atClient().map((message) => message.result)).toEqual([result, { ...result, resultType: 'complete' }]);
  });
});

test.each([
  ['active', 'private'],
  ['audit', 'public'],
])('with an %s interceptor a public result is %s', async (mode, cacheScope) => {
  const sides = boundaryWith([validator('v', undefined, { mode, hooks: both('tools/list') })]);
  await sides.fromClient({ id: 1, method: 'tools/list' });
  await sides.fromServer({ id: 1, result: { tools: [], cacheScope: 'public' } });
  expect(sides.atClient()[0].result).toEqual({ tools: [], cacheScope });
});

test('errors and interim results reach only entries with allReplies', async () => {
  const sides = boundaryWith([validator('plain'), { interceptor: validator('all'), allReplies: true }]);
  const replies = [
    { error: { code: 1, message: '' } },
    { result: { resultType: 'input_required', requestState: 's' } },
    { result: textResult('') },
  ];
  for (const [id, reply] of replies.entries()) {
    await sides.fromClient(toolCall(id));
    await sides.fromServer({ id, ...reply });
  }
  const responses = sides.audit.decisions.filter(({ reply }) => reply);
  expect(responses.map(({ reply, steps }) => [reply.kind, steps.length])).toEqual([
    ['error', 1],
    ['interim', 1],
    ['ok', 2],
  ]);
});

test('role: server validates a request before it mutates it', async () => {
  const sides = boundaryWith([stamp('m'), validator('v')], { role: 'server' });
  await sides.fromClient(toolCall(1));
  expect(sides.audit.decisions[0].steps.map(({ subject }) => subject.interceptor)).toEqual(['v', 'm']);
});

test('a call that began after a slow log message does not wait for it', async () => {
  const sides = boundaryWith([
    validator('v', never, { hooks: [{ events: ['notifications/message'], phase: 'request' }] }),
  ]);
  sides.fromServer({ method: 'notifications/message' });
  await sides.fromClient({ id: 1, method: 'ping' });
  await sides.fromServer({ id: 1, result: {} });
  expect(sides.audit.decisions).toEqual([]);
  expect(sides.atClient()).toMatchObject([{ id: 1 }]);
});

test('once a side has gone, no call takes a place in flight', async () => {
  const sides = boundaryWith([]);
  sides.boundary.disconnect('server', 'It died');
  await sides.fromServer({ id: 1, method: 'roots/list' });
  await sides.fromClient(toolCall(2));
  expect([sides.boundary.exchanges.size, sides.atClient()]).toMatchObject([
    0,
    [{ id: 2, error: { message: 'It died' } }],
  ]);
});
