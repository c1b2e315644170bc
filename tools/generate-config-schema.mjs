// Writes the config's JSON Schema. Its shape comes from the checker, and its descriptions from docs/config.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod/mini';
import { spellings } from '../dist/config/scalars.js';
import { configSchema } from '../dist/config/schema.js';
import { BUILTINS } from '../dist/policies/index.js';

export const SCHEMA_FILE = 'docs/config.schema.json';

export function generateConfigSchema() {
  const schema = z.toJSONSchema(configSchema, { io: 'input', target: 'draft-7', metadata: spellings });
  const entry = schema.properties.interceptors.items;
  const [, topLevel, entries] = readFileSync('docs/config.md', 'utf8').split(/^## (?:Keys|Interceptor entries)$/m);
  describe(schema, topLevel);
  describe(entry, entries.split(/^##/m)[0]);
  entry.properties.builtin = { description: entry.properties.builtin.description, enum: Object.keys(BUILTINS) };
  entry.allOf = Object.entries(BUILTINS).map(([name, create]) => ({
    if: { properties: { builtin: { const: name } }, required: ['builtin'] },
    then: { properties: { config: create().configSchema } },
  }));
  return `${JSON.stringify({ title: 'Sightline config', ...schema }, null, 2)}\n`;
}

/** Each table row names one or more keys first, and ends with what they mean. */
function describe(schema, markdown) {
  for (const [, keys, meaning] of markdown.matchAll(/^\| (`[^|]+)\|.*\| ([^|]+?) +\|$/gm)) {
    for (const [, key] of keys.matchAll(/`([\w.]+)`/g)) {
      const property = key.split('.').reduce((parent, name) => parent.properties[name], schema);
      property.description = meaning.replace(/\[([^\]]+)]\([^)]+\)/g, '$1');
    }
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(SCHEMA_FILE, generateConfigSchema());
