import { expect, test } from 'vitest';
import { schemaValidator } from '../../src/policies/index.js';
import { EMAIL, run } from './run.js';

const COUNT = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'], additionalProperties: false };

function knowing(tool, options = {}) {
  const config = { budgetMs: 5000, ...options };
  const validator = schemaValidator();
  const list = (entry, sessionId?) =>
    run(validator, { tools: [{ name: 't', ...entry }] }, { config, sessionId, event: 'tools/list', phase: 'response' });
  list(tool);
  return {
    list,
    call: (args, sessionId?, name = 't') => run(validator, { name, arguments: args }, { config, sessionId }),
    reply: (result) => run(validator, result, { config, phase: 'response', operation: { name: 't' } }),
  };
}
const failure = (cause) => expect.objectContaining({ name: 'InterceptorFailure', cause });

test('checks arguments against the listed schema, naming the rule and path only', () => {
  const { call } = knowing({ inputSchema: COUNT });
  expect(call({ n: 1 }).valid).toBe(true);
  expect(call({ n: 'one' }).messages).toEqual([
    { severity: 'error', message: 'Schema rule type: must be integer', path: 'params.arguments.n' },
  ]);
  expect(call(undefined).messages[0].path).toBe('params.arguments.n');
  expect(call({ n: 1, [EMAIL]: 1 }).messages[0].path).toBe('params.arguments["[EMAIL]"]');
});

test('checks structured results, but not errors, tasks or interim results', () => {
  const { reply } = knowing({ outputSchema: COUNT });
  expect(
    [{ structuredContent: { n: 1 } }, { structuredContent: {} }, { content: [] }].map((result) => reply(result).valid),
  ).toEqual([true, false, false]);
  for (const result of [{ isError: true }, { task: { taskId: '1' } }, { resultType: 'input_required' }])
    expect(reply(result).valid).toBe(true);
});

test('a configured schema wins over a listed one', () => {
  expect(knowing({ inputSchema: {} }, { schemas: { t: { inputSchema: COUNT } } }).call({}).valid).toBe(false);
});

test('a session keeps its own listing, and a new listing replaces the old', () => {
  const { list, call } = knowing({});
  list({ inputSchema: COUNT }, 'a');
  list({ inputSchema: {} }, 'b');
  expect([call({}, 'a').valid, call({}, 'b').valid]).toEqual([false, true]);
  list({ inputSchema: {} }, 'a');
  expect(call({}, 'a').valid).toBe(true);
});

test('an unknown tool warns, passes or is denied, as configured', () => {
  const unknown = (unknownTools) => knowing({}, { unknownTools }).call({}, undefined, 'other');
  expect(unknown(undefined)).toMatchObject({ valid: true, messages: [{ severity: 'warn' }] });
  expect(unknown('allow')).toEqual({ valid: true });
  expect(unknown('deny').valid).toBe(false);
});

test('reads each dialect, look-ahead patterns, and formats on request', () => {
  const property = (schema, more = {}) => ({ inputSchema: { $id: 'same', properties: { a: schema }, ...more } });
  const draft7 = { $schema: 'http://json-schema.org/draft-07/schema#' };
  expect(knowing(property({ items: [{ type: 'string' }] }, draft7)).call({ a: [1] }).valid).toBe(false);
  expect(knowing(property({ prefixItems: [{ type: 'string' }] })).call({ a: [1] }).valid).toBe(false);
  expect(knowing(property({ pattern: '^(?!x)\\_' })).call({ a: '_' }).valid).toBe(true);
  expect(knowing(property({ format: 'email' })).call({ a: 'no' }).valid).toBe(true);
  expect(knowing(property({ format: 'email' }), { formats: true }).call({ a: 'no' }).valid).toBe(false);
  expect(knowing({ inputSchema: { ...COUNT, $async: true } }).call({}).valid).toBe(false);
});

const doubling = Object.fromEntries(
  Array.from({ length: 41 }, (_, n) => [
    `d${n}`,
    n === 40 ? { type: 'object' } : { allOf: Array(2).fill({ $ref: `#/$defs/d${n + 1}` }) },
  ]),
);

test.each([
  ['a backtracking pattern', { properties: { a: { pattern: '^(a+)+$' } } }, { a: `${'a'.repeat(64)}!` }],
  ['references that double', { $ref: '#/$defs/d0', $defs: doubling }, {}],
  [
    'uniqueness over many objects',
    { properties: { a: { uniqueItems: true } } },
    { a: Array.from({ length: 60_000 }, (_, n) => ({ n })) },
  ],
])('%s is cut short as a failure', (_name, inputSchema, args) => {
  expect(() => knowing({ inputSchema }, { budgetMs: 50 }).call(args)).toThrow(failure('timeout'));
});

test('a schema that keeps overrunning is rested, and other tools go on', () => {
  const { call, list } = knowing({ inputSchema: { properties: { a: { pattern: '^(a+)+$' } } } }, { budgetMs: 100 });
  const stall = () => call({ a: `${'a'.repeat(64)}!` });
  for (let overrun = 0; overrun < 3; overrun++) expect(stall).toThrow(failure('timeout'));
  expect(stall).toThrow(failure('circuit_open'));
  list({ name: 'other', inputSchema: COUNT });
  expect(call({ n: 1 }, undefined, 'other').valid).toBe(true);
});

test.each([{ type: 'nothing' }, { $ref: 'other.json' }, { description: 'x'.repeat(200_000) }])(
  'an unusable schema fails rather than passes (%#)',
  (inputSchema) => {
    expect(() => knowing({ inputSchema }).call({})).toThrow(failure('error'));
  },
);
