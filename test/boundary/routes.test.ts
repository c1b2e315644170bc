// A marker tries each way past the chain. A guard must stop it, and a redactor must take it out.
import { describe, expect, test } from 'vitest';
import { piiRedactor } from '../../src/policies/index.js';
import { boundaryWith, textResult, toolCall } from '../support/boundary.js';
import { deny, mutator, validator } from '../support/interceptors.js';

const MARKER = 'MARKER';
const hooksOf = (event, phase) => ({ hooks: [{ events: [event], phase }] });
const guard = (event, phase) =>
  validator(
    'guard',
    ({ payload }) => (JSON.stringify(payload).includes(MARKER) ? deny() : { valid: true }),
    hooksOf(event, phase),
  );
const redactor = (event, phase) => ({
  interceptor: mutator(
    'redactor',
    ({ payload }) => ({ modified: true, payload: JSON.parse(JSON.stringify(payload).replaceAll(MARKER, 'CLEAN')) }),
    hooksOf(event, phase),
  ),
  allowRename: true,
});
const client = (message) => ['fromClient', message];
const server = (message) => ['fromServer', message];
const call = client(toolCall(1));
const marked = textResult(MARKER);
const ANSWERS = {
  'sampling/createMessage': { role: 'assistant', model: 'm', content: { type: 'text', text: MARKER } },
  'elicitation/create': { action: 'accept', content: { name: MARKER } },
  'roots/list': { roots: [{ uri: `file:///${MARKER}` }] },
};
const taskStarted = [call, server({ id: 1, result: { resultType: 'task', taskId: 'T', status: 'working' } })];
const poll = (method) => client({ id: 2, method, params: { taskId: 'T' } });

const routes = [
  ...Object.entries(ANSWERS).flatMap(([method, answer]) => {
    const inputRequests = { a: { method, params: { note: MARKER } } };
    return [
      [`${method} as a server request`, method, 'request', [server({ id: 1, method, params: { note: MARKER } })]],
      [
        `${method} in inputRequests`,
        method,
        'request',
        [call, server({ id: 1, result: { resultType: 'input_required', inputRequests } })],
      ],
      [
        `${method} in a polled task`,
        method,
        'request',
        [poll('tasks/get'), server({ id: 2, result: { taskId: 'T', inputRequests } })],
      ],
      [
        `${method} in a task notification`,
        method,
        'request',
        [server({ method: 'notifications/tasks', params: { taskId: 'T', inputRequests } })],
      ],
      [
        `its answer as a response (${method})`,
        method,
        'response',
        [server({ id: 1, method }), client({ id: 1, result: answer })],
      ],
      [
        `its answer on a retry (${method})`,
        method,
        'response',
        [client(toolCall(1, 't', {}, { inputResponses: { a: answer } }))],
      ],
      [
        `its answer in tasks/update (${method})`,
        method,
        'response',
        [client({ id: 1, method: 'tasks/update', params: { inputResponses: { a: answer } } })],
      ],
      [
        `its answer as a client's task result (${method})`,
        method,
        'response',
        [server({ id: 1, method: 'tasks/result', params: { taskId: 'T' } }), client({ id: 1, result: answer })],
      ],
      [
        `its answer to a stateless server (${method})`,
        method,
        'response',
        [client({ id: 1, result: answer })],
        { stateless: true },
      ],
    ];
  }),
  [
    'a tool result through tasks/result',
    'tools/call',
    'response',
    [
      call,
      server({ id: 1, result: { task: { taskId: 'T' } } }),
      poll('tasks/result'),
      server({ id: 2, result: marked }),
    ],
  ],
  [
    'the result of an unknown task',
    'tools/call',
    'response',
    [poll('tasks/result'), server({ id: 2, result: marked })],
  ],
  [
    'a tool result through tasks/get',
    'tools/call',
    'response',
    [...taskStarted, poll('tasks/get'), server({ id: 2, result: { taskId: 'T', result: marked } })],
  ],
  [
    'a tool result through notifications/tasks',
    'tools/call',
    'response',
    [...taskStarted, server({ method: 'notifications/tasks', params: { taskId: 'T', result: marked } })],
  ],
  [
    'a task result that a harmless request claims too',
    'tools/call',
    'response',
    [
      ...taskStarted,
      client({ id: 3, method: 'prompts/list' }),
      server({ id: 3, result: { task: { taskId: 'T' } } }),
      poll('tasks/result'),
      server({ id: 2, result: marked }),
    ],
  ],
  [
    'a task without an id',
    'tools/call',
    'response',
    [call, server({ id: 1, result: { resultType: 'task', result: marked } })],
  ],
  ['a result beside a null error', 'tools/call', 'response', [call, server({ id: 1, result: marked, error: null })]],
  [
    'a task that is born complete',
    'tools/call',
    'response',
    [call, server({ id: 1, result: { resultType: 'task', taskId: 'T', result: marked } })],
  ],
  [
    'a final result dressed as an interim one',
    'tools/call',
    'response',
    [call, server({ id: 1, result: { resultType: 'input_required', ...marked } })],
  ],
  [
    'a URL elicitation in an error',
    'elicitation/create',
    'request',
    [call, server({ id: 1, error: { code: -32042, message: '', data: { elicitations: [{ url: MARKER }] } } })],
  ],
  [
    'a subscription',
    'resources/subscribe',
    'request',
    [
      client({
        id: 1,
        method: 'subscriptions/listen',
        params: { notifications: { resourceSubscriptions: ['a:', MARKER] } },
      }),
    ],
  ],
  [
    "a server's batch",
    'tools/call',
    'response',
    [call, server(JSON.stringify([{ jsonrpc: '2.0', id: 1, result: marked }]))],
  ],
  [
    'a hooked notification',
    'notifications/message',
    'request',
    [server({ method: 'notifications/message', params: { data: MARKER } })],
  ],
  [
    'a method spelled with escapes',
    'tools/call',
    'request',
    [client(`{"jsonrpc":"2.0","id":1,"m\\u0065thod":"tools\\/call","params":{"a":"${MARKER}"}}`)],
  ],
];

async function play(list, script, options = {}) {
  const sides = boundaryWith(list, options);
  for (const [side, message] of script) await sides[side](message);
  return Object.assign(sides, { all: [...sides.texts.client, ...sides.texts.server].join('\n') });
}

test.each(routes)('%s', async (_name, event, phase, script, options) => {
  expect((await play([], script, options)).all).toContain(MARKER);
  const guarded = await play([guard(event, phase)], script, options);
  expect(guarded.all).not.toContain(MARKER);
  expect(guarded.audit.decisions.filter(({ status }) => status !== 'success')).toMatchObject([
    { crossing: { event, phase } },
  ]);
  const redacted = await play([redactor(event, phase)], script, options);
  expect(redacted.all).not.toContain(MARKER);
  expect(redacted.all).toContain('CLEAN');
});

describe('what is refused', () => {
  const params = `"params":{"name":"t","arguments":{"a":"${MARKER}"}}`;
  const head = '"jsonrpc":"2.0","id":1';
  test.each([
    ['a batch', [client(`[{${head},"method":"tools/call",${params}}]`)]],
    ['a call without an id', [client(`{"jsonrpc":"2.0","method":"tools/call",${params}}`)]],
    ['a call with a null id', [client(`{"jsonrpc":"2.0","id":null,"method":"tools/call",${params}}`)]],
    ['two methods', [client(`{${head},"method":"tools/call","method":"ping",${params}}`)]],
    [
      'a nested duplicate key',
      [client(`{${head},"method":"tools/call","params":{"arguments":{"a":"${MARKER}","\\u0061":1}}}`)],
    ],
    ['a method key in another case', [client(`{${head},"method":"ping","METHOD":"tools/call",${params}}`)]],
    ['a params key with a long s', [client(`{${head},"method":"tools/call","paramſ":{"a":"${MARKER}"}}`)]],
    [
      'a name key in another case',
      [client(`{${head},"method":"tools/call","params":{"name":"safe","Name":"${MARKER}"}}`)],
    ],
    ['both a method and a result', [call, server(`{${head},"method":"ping","result":"${MARKER}"}`)]],
    [
      'an input request with Params',
      [call, server({ id: 1, result: { inputRequests: { a: { method: 'roots/list', Params: { a: MARKER } } } } })],
    ],
    [
      'a subscription filter in another case',
      [
        client({
          id: 1,
          method: 'subscriptions/listen',
          params: { notifications: { ResourceSubscriptions: [MARKER] } },
        }),
      ],
    ],
    ['a task result with Content', [poll('tasks/get'), server({ id: 2, result: { result: { Content: MARKER } } })]],
    [
      'too many embedded payloads',
      [
        client({
          id: 1,
          method: 'subscriptions/listen',
          params: { notifications: { resourceSubscriptions: Array(1025).fill(MARKER) } },
        }),
      ],
    ],
    ['a huge batch', [server(JSON.stringify(Array(1025).fill({ jsonrpc: '2.0', method: MARKER })))]],
    ['params as an array', [client(`{${head},"method":"tools/call","params":["${MARKER}"]}`)]],
    ['an id that is in flight', [client({ id: 1, method: 'ping' }), client(toolCall(1, MARKER))]],
    ['a result with no request', [server({ id: 1, result: marked })]],
    ['a second result', [call, server({ id: 1, result: {} }), server({ id: 1, result: marked })]],
    ['a result under the id as a string', [call, server({ id: '1', result: marked })]],
    [
      "a cancelled call's result, under a harmless request with its id",
      [
        call,
        client({ method: 'notifications/cancelled', params: { requestId: 1 } }),
        client({ id: 1, method: 'ping' }),
        server({ id: 1, result: marked }),
      ],
    ],
  ])('%s', async (_name, script) => {
    const sides = await play([], script);
    expect(sides.all).not.toContain(MARKER);
    expect(sides.audit.refusals).toHaveLength(1);
  });

  test('an answer of unknown shape, but only when an active hook would have wanted it', async () => {
    const script = [client(toolCall(1, 't', {}, { inputResponses: { a: { other: MARKER } } }))];
    const hooked = guard('elicitation/create', 'response');
    expect((await play([hooked], script)).atClient()).toMatchObject([{ id: 1, error: { code: -32602 } }]);
    expect((await play([{ ...hooked, mode: 'audit' }], script)).all).toContain(MARKER);
  });

  test('a call beyond limits.inFlight, by name and with its id', async () => {
    const sides = await play([], [call, client(toolCall(2)), server({ id: 1, result: {} }), client(toolCall(3))], {
      limits: { inFlight: 1 },
    });
    expect(sides.atClient()[0]).toMatchObject({
      id: 2,
      error: { message: expect.stringContaining('limits.inFlight') },
    });
    expect(sides.atServer().map(({ id }) => id)).toEqual([1, 3]);
  });
});

test("a task's result is checked as the tool that started it, and once by each interceptor", async () => {
  const seen = [];
  const spy = validator(
    'spy',
    ({ event, context }) => (seen.push([event, context.operation.name]), { valid: true }),
    hooksOf('*', 'response'),
  );
  await play(
    [spy],
    [
      client(toolCall(1, 'report')),
      server({ id: 1, result: { task: { taskId: 'T' } } }),
      poll('tasks/result'),
      server({ id: 2, result: marked }),
    ],
  );
  expect(seen).toEqual([['tools/call', 'report']]);
});

test('the same text twice is redacted in every place', async () => {
  const address = 'desk@example.test';
  const text = JSON.stringify({ address });
  const result = {
    structuredContent: { address },
    content: [
      { type: 'text', text },
      { type: 'resource', resource: { uri: 'a:b', text } },
    ],
  };
  const messages = [{ role: 'user', content: [{ type: 'tool_result', toolUseId: '1', ...result }] }];
  const { all } = await play(
    [piiRedactor()],
    [call, server({ id: 1, result }), server({ id: 1, method: 'sampling/createMessage', params: { messages } })],
  );
  expect(all).not.toContain(address);
  expect(all.match(/\[EMAIL]/g)).toHaveLength(6);
});

test('an error without an id keeps only its code where a chain could have changed it', async () => {
  const script = [server({ id: null, error: { code: -32700, message: MARKER } })];
  expect((await play([], script)).all).toContain(MARKER);
  const guarded = await play([piiRedactor()], script);
  expect([guarded.atClient()[0].error.code, guarded.all.includes(MARKER)]).toEqual([-32700, false]);
});
