import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { SECRET_RULES } from '../../src/detect/secret-rules.js';
import { BUILTINS } from '../../src/policies/index.js';
import { checkInterceptor } from '../../src/protocol/descriptor.js';

const DOCS = readFileSync(new URL('../../docs/policies.md', import.meta.url), 'utf8');
const condition = (x) => ({ rules: [{ effect: 'deny', arguments: { x } }] });

test.each(Object.keys(BUILTINS))('%s is a valid interceptor that needs no options and refuses unknown ones', (name) => {
  const interceptor = BUILTINS[name]();
  checkInterceptor(interceptor);
  expect(interceptor.name).toBe(name);
  interceptor.checkConfig({});
  expect(() => interceptor.checkConfig({ nope: 1 })).toThrow('nope: is not an option');
  const validate = new Ajv({ allowUnionTypes: true }).compile(interceptor.configSchema);
  expect([validate({}), validate({ nope: 1 })]).toEqual([true, false]);
});

test.each([
  ['pii-redactor', { patterns: ['email', 'emial'] }, 'patterns[1]: must be one of email'],
  ['pii-redactor', { patterns: 'email' }, 'patterns: must be a list'],
  ['pii-redactor', { patterns: [] }, 'patterns: must name a kind'],
  ['pii-redactor', { custom: [{ name: 'a' }] }, 'custom[0].pattern: is required'],
  ['pii-redactor', { custom: [{ name: 'a', pattern: '(' }] }, 'custom[0].pattern: is not a valid RE2 pattern'],
  [
    'pii-redactor',
    { custom: [{ name: 'a', pattern: 'a', placeholder: '"' }] },
    'custom[0].placeholder: must have no quote',
  ],
  ['secret-scanner', { disable: ['aws'] }, 'disable[0]: must be one of'],
  ['content-filter', { redactPatterns: ['a', '(a)\\1'] }, 'redactPatterns[1]: is not a valid RE2 pattern'],
  ['content-filter', { redactPatterns: ['a*'] }, 'redactPatterns[0]: must not match the empty text'],
  ['tool-policy', { rules: [{ tools: ['a'] }] }, 'rules[0].effect: is required'],
  ['tool-policy', { rules: [{ effect: 'deny', tools: [] }] }, 'rules[0].tools: must not be empty'],
  ['tool-policy', condition({ not: true }), 'rules[0].arguments.x: must have a test'],
  ['tool-policy', condition({ under: 'data' }), 'rules[0].arguments.x.under: must be an absolute path'],
  ['tool-filter', condition({ matches: '[' }), 'rules[0].arguments.x.matches: is not a valid RE2 pattern'],
  [
    'schema-validator',
    { schemas: { t: { inputSchema: { type: 'nothing' } } } },
    'schemas.t.inputSchema: is not a JSON Schema',
  ],
  ['rate-limiter', { requests_per_minute: 0 }, 'requests_per_minute: must be at least 1'],
  ['rate-limiter', { per: 'user' }, 'per: must be one of'],
  ['sampling-guard', { maxTokens: 1.5 }, 'maxTokens: must be a whole number'],
  ['elicitation-pii-blocker', { blockedPatterns: ['(?=a)'] }, 'blockedPatterns[0]: is not a valid RE2 pattern'],
  ['elicitation-pii-blocker', { sensitiveFields: ['*'] }, 'sensitiveFields[0]: must have a letter'],
  ['audit-logger', { destination: 'local', includePayloads: true }, 'includePayloads: has no effect here'],
])('%s refuses %j', (name, config, message) => {
  expect(() => BUILTINS[name]().checkConfig(config)).toThrow(
    expect.objectContaining({ name: 'ConfigError', message: expect.stringContaining(message) }),
  );
});

test('the docs name every built-in, option and secret rule', () => {
  const optionsOf = (schema) => [
    ...Object.entries(schema?.properties ?? {}).flatMap(([key, child]) => [key, ...optionsOf(child)]),
    ...[schema?.items, schema?.additionalProperties].filter(Boolean).flatMap(optionsOf),
  ];
  const names = Object.entries(BUILTINS).flatMap(([name, create]) => [name, ...optionsOf(create().configSchema)]);
  expect([...names, ...SECRET_RULES].filter((name) => !DOCS.includes(`\`${name}\``))).toEqual([]);
});

test('every example in the docs is accepted', () => {
  const entries = [...DOCS.matchAll(/```yaml\n([^]*?)```/g)]
    .flatMap(([, yaml]) => parse(yaml).interceptors)
    .filter(({ builtin }) => builtin);
  expect(entries.length).toBeGreaterThan(4);
  for (const { builtin, config = {} } of entries) BUILTINS[builtin]().checkConfig(config);
});
