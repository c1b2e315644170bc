import { expect, test } from 'vitest';
import { toolFilter, toolPolicy } from '../../src/policies/index.js';
import { run } from './run.js';

const as = (id) => id && { type: 'user', id };
const call = (config, name, args?, id?) => run(toolPolicy(), { name, arguments: args }, { config, principal: as(id) });

test('deny wins over allow, and an allow-list denies the rest', () => {
  const config = { allow: ['github.*'], deny: ['*.delete_*'] };
  expect(['github.get', 'github.delete_repo', 'shell'].map((name) => call(config, name).valid)).toEqual([
    true,
    false,
    false,
  ]);
  expect(call({ deny: ['shell'] }, 'other').valid).toBe(true);
  expect(call({ allow: [] }, 'other').valid).toBe(false);
  expect(call({}, 7).valid).toBe(false);
});

test('the first rule that fits the caller decides', () => {
  const config = {
    default: 'allow',
    rules: [
      { effect: 'allow', tools: ['deploy'], principals: ['ops-*'] },
      { effect: 'deny', tools: ['deploy'] },
      { effect: 'deny', principals: ['anonymous'] },
    ],
  };
  expect(['ops-1', 'dev', undefined].map((id) => call(config, 'deploy', {}, id).valid)).toEqual([true, false, false]);
  expect(['dev', undefined].map((id) => call(config, 'read', {}, id).valid)).toEqual([true, false]);
  expect(call({ rules: [{ effect: 'allow', principals: ['*'] }] }, 'read').valid).toBe(false);
});

test('a denial names the rule and the argument, not the value', () => {
  const rules = [
    { name: 'no-prod', effect: 'deny', arguments: { 'target.env': { equals: 'live' } }, message: 'Use staging' },
  ];
  expect(call({ rules }, 'deploy', { target: { env: 'live' } }).messages).toEqual([
    { severity: 'error', message: 'Use staging (rule: no-prod)', path: 'params.arguments.target.env' },
  ]);
  expect(call({ rules }, 'deploy', { 'target.env': 'live', target: { env: 'test' } }).valid).toBe(false);
  expect(call({ rules }, 'deploy', { target: [{ env: 'test' }, { env: 'live' }] }).valid).toBe(false);
});

// A value that clearly meets a condition fits both kinds of rule; one in doubt fits only a deny rule.
test.each([
  [{ equals: true }, true, 'meets'],
  [{ equals: true }, false, 'fails'],
  [{ equals: true }, 'true', 'doubt'],
  [{ in: ['a', 'b'] }, ['a', 'b'], 'meets'],
  [{ in: ['a', 'b'] }, ['a', 'c'], 'doubt'],
  [{ glob: '*.md' }, 'a.md', 'meets'],
  [{ glob: '*.md' }, undefined, 'fails'],
  [{ glob: '*.md' }, { a: 1 }, 'doubt'],
  [{ matches: '(?i)\\bdrop\\b' }, 'x; DROP table', 'meets'],
  [{ matches: '(a+)+$' }, `${'a'.repeat(64)}!`, 'fails'],
  [{ greaterThan: 10, lessThan: 20 }, 15, 'meets'],
  [{ greaterThan: 10, lessThan: 20 }, 20, 'fails'],
  [{ greaterThan: 10 }, '500', 'doubt'],
  [{ exists: true }, null, 'meets'],
  [{ exists: false }, undefined, 'meets'],
  [{ under: '/srv/data' }, '/srv//data/a/../b', 'meets'],
  [{ under: '/srv/data' }, '/srv/data/../keys', 'fails'],
  [{ under: '/srv/data' }, '/srv/database', 'fails'],
  [{ under: '/srv/data' }, 'data/a', 'doubt'],
  [{ under: '/srv/data' }, '/srv/data/..\\keys', 'doubt'],
  [{ under: 'C:\\Data' }, 'c:/data/a', 'meets'],
  [{ under: '/srv/data', not: true }, '/etc', 'meets'],
  [{ under: '/srv/data', not: true }, '../etc', 'doubt'],
])('%j on %j: %s', (condition, value, expected) => {
  const passes = (effect) => call({ rules: [{ effect, arguments: { x: condition } }] }, 't', { x: value }).valid;
  expect({ denied: !passes('deny'), allowed: passes('allow') }).toEqual({
    denied: expected !== 'fails',
    allowed: expected === 'meets',
  });
});

test('the filter hides the tools that the caller could never call', () => {
  const config = {
    deny: ['shell'],
    allow: ['read', 'write'],
    rules: [
      { effect: 'deny', tools: ['write'], arguments: { path: { under: '/etc' } } },
      { effect: 'allow', tools: ['deploy'], principals: ['ops'] },
    ],
  };
  const listing = { tools: ['shell', 'read', 'write', 'deploy', 'other'].map((name) => ({ name })), nextCursor: 'c' };
  const list = (id) => run(toolFilter(), listing, { config, principal: as(id) }).payload;
  expect(list('dev')).toEqual({ tools: [{ name: 'read' }, { name: 'write' }], nextCursor: 'c' });
  expect(list('ops').tools.map(({ name }) => name)).toEqual(['read', 'write', 'deploy']);
  expect(run(toolFilter(), listing)).toEqual({ modified: false });
});

test('an empty list is present, but has no item to match', () => {
  const denies = (condition) =>
    !call({ rules: [{ effect: 'deny', arguments: { cc: condition } }] }, 'send', { cc: [] }).valid;
  expect([{ exists: true }, { exists: false }, { glob: '*' }].map(denies)).toEqual([true, false, false]);
});
