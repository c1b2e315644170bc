import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { generateConfigSchema, SCHEMA_FILE } from '../../tools/generate-config-schema.mjs';

const schema = JSON.parse(readFileSync(SCHEMA_FILE, 'utf8'));
const accepts = new Ajv({ strict: false }).compile(schema);
const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];

test('the committed schema is current, and every key in it is documented', () => {
  expect(readFileSync(SCHEMA_FILE, 'utf8')).toBe(generateConfigSchema());
  const isDescribed = ({ description, properties }) =>
    Boolean(description ?? (properties && Object.values(properties).every(isDescribed)));
  const keys = Object.entries({ ...schema.properties, ...schema.properties.interceptors.items.properties });
  expect(keys.filter(([, property]) => !isDescribed(property)).map(([key]) => key)).toEqual(['$schema']);
});

test('it accepts every config in the docs', () => {
  const blocks = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => parse(text)),
  );
  expect(blocks.length).toBeGreaterThan(5);
  for (const block of blocks)
    expect(accepts(Array.isArray(block) ? { interceptors: block } : block) || [block, accepts.errors]).toBe(true);
});

test.each([
  { roll: 'client' },
  { role: 'both' },
  { interceptors: [{ builtin: 'nope' }] },
  { interceptors: [{ builtin: 'pii-redactor', config: { nope: 1 } }] },
])('it rejects %j', (config) => expect(accepts(config)).toBe(false));

test.each(pages)('every link in %s leads somewhere', (page) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const broken = [...readFileSync(page, 'utf8').matchAll(/]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(target) || !anchor) return !existsSync(target);
      return ![...readFileSync(target, 'utf8').matchAll(/^#+ (.+)/gm)].some(
        ([, heading]) => anchorOf(heading) === anchor,
      );
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});
