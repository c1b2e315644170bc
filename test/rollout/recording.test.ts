import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, vi } from 'vitest';
import { silentLogger } from '../../src/protocol/logger.js';
import { openRecorder } from '../../src/rollout/recording.js';
import { readRecording } from '../../src/rollout/replay/reader.js';
import { scratch } from '../support/cli.js';

const FIXTURE = 'test/fixtures/data/recording-v1.jsonl';
const PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
const message = (text = PING) => ({ time: 0, from: 'client', text });
const open = (file, options = {}) => openRecorder(file, { logger: silentLogger, ...options });
const fileWith = (content) => join(scratch({ 'in.jsonl': content }), 'in.jsonl');

async function read(file) {
  const items = [];
  for await (const item of readRecording(file)) items.push(item);
  return items;
}

describe('the recorder', () => {
  it('writes format 1 as the fixture has it', async () => {
    const file = join(scratch(), 'new', 'traffic.jsonl');
    const recorder = open(file);
    const settlers = new Map();
    for (const item of await read(FIXTURE)) {
      const { verdict, by, text } = item;
      if (item.kind === 'message') settlers.set(item.ref, [recorder.record(item), text]);
      if (item.kind !== 'verdict') continue;
      const [settle, received] = settlers.get(item.ref);
      settle(verdict === 'blocked' ? { blocked: true, by } : { forwarded: text ?? received });
    }
    recorder.close();
    const lines = (path) =>
      readFileSync(path, 'utf8')
        .replace(/"ref":"[\da-f]{12}-\d"/g, 'REF')
        .split('\n')
        .slice(0, 12);
    expect(lines(file)).toEqual(lines(FIXTURE));
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it('shares one limit between two writers, leaves no holes, and counts what it drops', async () => {
    const file = fileWith('');
    const logger = { ...silentLogger, warn: vi.fn() };
    const recorders = [open(file, { maxSize: 2000, logger }), open(file, { maxSize: 2000 })];
    for (let count = 0; count < 20; count++)
      for (const each of recorders) each.record(message(count === 2 ? 'x'.repeat(1500) : PING));
    expect(logger.warn).toHaveBeenCalledOnce();
    for (const each of recorders) each.close();
    const items = await read(file);
    expect(new Set(items.flatMap(({ ref }) => ref ?? [])).size).toBe(4);
    expect(items.slice(4)).toMatchObject([
      { kind: 'dropped', messages: 18 },
      { kind: 'dropped', messages: 18 },
    ]);
  });

  it('carries on after a torn line, and takes away access that others had', async () => {
    const file = fileWith(readFileSync(FIXTURE).subarray(0, 50));
    chmodSync(file, 0o644);
    const recorder = open(file);
    recorder.record(message());
    recorder.close();
    expect(await read(file)).toMatchObject([
      { kind: 'torn', line: 1 },
      { kind: 'message', text: PING },
    ]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it('refuses to append to any other file', () => {
    const file = fileWith('service: files\n');
    expect(() => open(file)).toThrow(/something other than a recording/);
    expect(readFileSync(file, 'utf8')).toBe('service: files\n');
  });
});

describe('the reader', () => {
  const text = readFileSync(FIXTURE, 'utf8');
  const values = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const withoutLines = (items) => items.map(({ line, ...item }) => item);

  it.each([
    ['a byte-order mark and CRLF', `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['gzip', gzipSync(text)],
    ['comments and blank lines', `# traffic\n\n// more\n${text}\n\n`],
    ['indentation', values.map((value) => JSON.stringify(value, null, 2)).join('\n')],
    ['one array', JSON.stringify(values, null, 2)],
    ['a Markdown fence', `\`\`\`json\n${text}\`\`\`\n`],
    ['times spelled another way', text.replaceAll('02T09:', '02 10:').replaceAll('.000Z', '+0100')],
  ])('reads a recording saved with %s', async (_form, content) => {
    expect(withoutLines(await read(fileWith(content)))).toEqual(withoutLines(await read(FIXTURE)));
  });

  it('gives each member of an array its own line, and marks a kind of line that it does not know', async () => {
    const items = await read(fileWith(`[\n  ${PING},\n\n  ${PING}\n]\n{"recording":1,"kind":"note"}`));
    expect(items.map(({ kind, line }) => `${kind} ${line}`)).toEqual(['written 2', 'written 4', 'unknown 6']);
  });

  it.each([
    ['{"jsonrpc": oops desk@example.test}', /in\.jsonl:2: not valid JSON: expected[^@]*$/],
    ['{"id":1,}', /:2: .*trailing comma/],
    ["{'id':1}", /:2: .*double quotes/],
    ['{"id":NaN}', /:2: .*bare word/],
    ['{"id":1', /:2: .*never closed/],
    ['{"recording":2,"kind":"message"}', /:2: recording format 2 is not known/],
    ['{"recording":1,"kind":"message","time":"today","from":"client","text":""}', /:2: time: /],
    ['{"specversion":"1.0"}', /:2: this is an audit event/],
  ])('names the line and the cause for %s', async (line, error) => {
    await expect(read(fileWith(`${PING}\n${line}\n`))).rejects.toThrow(error);
  });
});
