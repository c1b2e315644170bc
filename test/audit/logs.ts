import { createHash, generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { afterAll, expect } from 'vitest';
import { auditEventSchema, openAudit } from '../../src/audit/index.js';
import { decision, policy } from './records.mjs';

const root = mkdtempSync(join(tmpdir(), 'sightline-audit-'));
afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));

export const scratch = () => mkdtempSync(join(root, 'log-'));
export const sha256 = (text) => createHash('sha256').update(text).digest('hex');

export function fileOf(content, name = 'export.jsonl') {
  const path = join(scratch(), name);
  writeFileSync(path, Array.isArray(content) ? content.map((line) => `${line}\n`).join('') : content);
  return path;
}

export function keyPair() {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const signingKey = fileOf(privateKey.export({ type: 'pkcs8', format: 'pem' }), 'audit.pem');
  return { privateKey, signingKey, publicPem: publicKey.export({ type: 'spki', format: 'pem' }).toString() };
}

export function segmentsOf(dir) {
  const names = readdirSync(dir).filter((name) => name.endsWith('.jsonl'));
  return names.sort().map((name) => join(dir, name));
}

export const bytesOf = (dir) => segmentsOf(dir).reduce((sum, path) => sum + statSync(path).size, 0);
export const linesOf = (dir) => segmentsOf(dir).flatMap((path) => readFileSync(path, 'utf8').split('\n').slice(0, -1));
export const eventsOf = (dir) => linesOf(dir).map((line) => JSON.parse(line));
export const kindOf = (event) => event.data.kind ?? event.type.split('.')[1];
export const ofKind = (events, kind) => events.filter((event) => kindOf(event) === kind);
export const kindsIn = (observations) => observations.map(({ kind }) => kind);

/** A closed stream: opened, checkpoint, policy, `decisions` decisions, closed. */
export async function writeStream(decisions, options = {}) {
  const audit = openAudit({ dir: scratch(), ...options });
  audit.policy(policy());
  for (let index = 0; index < decisions; index++) await audit.decision(decision());
  await audit.close();
  return audit;
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export function recordingLogger() {
  const lines = [];
  const at = (level) => (fields, message) => lines.push({ level, message, ...fields });
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

/** The published schema allows new members. Our own events must have none that it does not describe. */
function closed(schema) {
  if (typeof schema !== 'object' || Array.isArray(schema)) return schema;
  const copy = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, closed(value)]));
  return copy.type === 'object' && copy.properties && !copy.allOf ? { ...copy, additionalProperties: false } : copy;
}

const validate = new Ajv().compile(closed(auditEventSchema));

export function expectValid(events) {
  expect(events.length).toBeGreaterThan(0);
  expect(events.flatMap((event) => (validate(event) ? [] : [{ event, errors: validate.errors }]))).toEqual([]);
}
