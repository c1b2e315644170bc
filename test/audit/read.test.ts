import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CloudEvent } from 'cloudevents';
import fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { CSV_HEADER, csvRow } from '../../src/audit/csv.js';
import { matches } from '../../src/audit/filter.js';
import { auditEventSchema, openAudit, readEvents, verifyEvents } from '../../src/audit/index.js';
import { readStored } from '../../src/audit/read-events.js';
import { SeenEvents } from '../../src/audit/seen-events.js';
import { readLines } from '../../src/audit/text-lines.js';
import { parseTimeBound } from '../../src/audit/time-bound.js';
import { describeVerification } from '../../src/audit/verify/describe.js';
import { collect, expectValid, fileOf, kindOf, kindsIn, linesOf, scratch, writeStream } from './logs.js';
import { decision } from './records.mjs';

const SAMPLE = 'test/fixtures/data/audit-format-1';
let lines, events;

beforeAll(async () => {
  lines = linesOf((await writeStream(4, { service: 'vær 😀' })).dir);
  events = lines.map((line) => JSON.parse(line));
});

const read = (content, options = {}) => collect(readEvents({ file: fileOf(content) }, options));

describe('format 1', () => {
  it('is still read and verified from the sample log', async () => {
    const keys = [readFileSync(join(SAMPLE, 'public.pem'), 'utf8')];
    const result = await verifyEvents({ dir: SAMPLE }, { keys });
    expect([result.failures, kindsIn(result.notes)]).toEqual([[], ['pruned']]);
    const sample = await collect(readEvents({ dir: SAMPLE }));
    expect(sample).toHaveLength(linesOf(SAMPLE).length);
    const kinds = ['opened', 'checkpoint', 'policy', 'decision', 'shadow', 'refusal', 'pruned', 'closed'];
    expect(new Set(sample.map(kindOf))).toEqual(new Set(kinds));
    expectValid(sample);
    for (const event of sample) expect(new CloudEvent(event).validate()).toBe(true);
  });

  it('has the schema that the docs publish', async () => {
    await expect(`${JSON.stringify(auditEventSchema, null, 2)}\n`).toMatchFileSnapshot(
      '../../docs/audit-event.schema.json',
    );
  });
});

describe('reading', () => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  it.each([
    ['a byte-order mark', (text) => `\uFEFF${text}`],
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['CR', (text) => text.replaceAll('\n', '\r')],
    ['blank lines', (text) => `\n${text.replaceAll('\n', '\n \n')}`],
    ['no last newline', (text) => text.trimEnd()],
    ['UTF-16', (text) => utf16(text.replaceAll('\n', '\r\n'))],
    ['big-endian UTF-16', (text) => utf16(text).swap16()],
    ['gzip', (text) => gzipSync(text)],
  ])('and verifying take an export saved with %s', async (_, resave) => {
    const content = resave(`${lines.join('\n')}\n`);
    expect(await read(content)).toEqual(events);
    expect(await verifyEvents({ file: fileOf(content) })).toMatchObject({ ok: true, notes: [] });
  });

  it('keeps characters and line numbers whole across chunks', async () => {
    const texts = Array.from({ length: 90_000 }, (_, index) => `😀${index % 7}`);
    for (const encode of [(text) => text, utf16]) {
      const got = (await collect(readLines(fileOf(encode(texts.join('\r\n')))))).flat();
      expect(got.map(({ text }) => text).join()).toBe(texts.join());
      expect(got.at(-1)).toMatchObject({ number: 90_000, terminated: false });
    }
  });

  it('gives each event once, in whatever order they are stored', async () => {
    expect(await read([...lines.slice(0, 5), ...lines.slice(2), lines[0]])).toEqual(events);
    expect(await read([...lines.toReversed(), ...lines])).toEqual(events.toReversed());
    const property = fc.property(fc.array(fc.integer({ min: 1, max: 40 }), { size: 'large' }), (positions) => {
      const seen = new SeenEvents();
      expect(positions.filter((position) => seen.add('stream', position))).toEqual([...new Set(positions)]);
    });
    fc.assert(property, { seed: 5 });
  });

  it('names a line that is no event, and goes on if told where to report it', async () => {
    const damaged = lines.toSpliced(1, 0, '{"hello":1}', 'x'.repeat(2 ** 21));
    await expect(read(damaged)).rejects.toThrow(/export\.jsonl:2: not a Sightline audit event/);
    const reasons = [];
    expect(await read(damaged, { onUnreadable: (_, reason) => reasons.push(reason) })).toEqual(events);
    expect(reasons).toEqual(['not a Sightline audit event', 'far too long to be an event']);
  });

  it.each([
    ['JSON array', () => JSON.stringify(events, null, 2)],
    ['indented JSON', () => JSON.stringify(events[0], null, 2)],
    ['CSV', () => CSV_HEADER + csvRow(events[0])],
  ])('says so when given %s', async (form, content) => {
    await expect(read(content())).rejects.toThrow(form);
  });

  it('skips a type that a later release added', async () => {
    expect(await read(lines.with(3, lines[3].replace('decision.v1', 'decision.v2')))).toEqual(events.toSpliced(3, 1));
  });

  it('says why a source cannot be read', async () => {
    await expect(collect(readEvents({ dir: join(scratch(), 'absent') }))).rejects.toThrow('it does not exist');
    await expect(collect(readEvents({ file: scratch() }))).rejects.toThrow('it is a folder');
    await expect(read(gzipSync(lines.join('\n')).subarray(0, 200))).rejects.toThrow('cut short');
  });

  it('follows a folder through new segments and new streams', async () => {
    const [dir, stop] = [scratch(), new AbortController()];
    const audit = openAudit({ dir, maxSize: 256 * 1024 });
    const got = [];
    const following = (async () => {
      for await (const event of readEvents({ dir }, { follow: true, signal: stop.signal })) got.push(event);
    })();
    await expect.poll(() => got.length, { timeout: 20_000 }).toBe(2);
    for (let index = 0; index < 80; index++) audit.decision(decision());
    await Promise.all([audit.close(), writeStream(3, { dir })]);
    await expect.poll(() => got.length, { timeout: 20_000 }).toBe(linesOf(dir).length);
    stop.abort();
    await following;
  });

  it('survives any damage, and prints nothing that a terminal would obey', async () => {
    const sample = linesOf(SAMPLE);
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom('\u001b[2J', { toString: 1 }, [null], undefined),
    );
    const spoil = (line, pick, value) => {
      const [event, places] = [JSON.parse(line), []];
      const visit = (node) => {
        for (const key of Object.keys(node)) {
          places.push([node, key]);
          if (node[key] && typeof node[key] === 'object') visit(node[key]);
        }
      };
      visit(event);
      const [node, key] = places[pick % places.length];
      node[key] = value;
      return JSON.stringify(event);
    };
    const changes = fc.array(fc.tuple(fc.nat(), junk), { minLength: sample.length, maxLength: sample.length });
    const property = fc.asyncProperty(changes, fc.uint8Array(), async (all, noise) => {
      const spoiled = sample.map((line, index) => spoil(line, ...all[index])).join('\n');
      const source = { file: fileOf(Buffer.concat([Buffer.from(`${spoiled}\n`), noise])) };
      const result = await verifyEvents(source);
      expect(result.ok).toBe(false);
      expect(describeVerification(result)).not.toContain('\u001b');
      for (const { event } of (await collect(readStored(source, { onUnreadable() {} }))).flat()) {
        matches(event, { effect: 'blocked', principalIds: ['a'], sinceMs: 0 });
        expect(csvRow(event)).toMatch(/^\P{Cc}*\r\n$/u);
      }
    });
    await fc.assert(property, { seed: 5, numRuns: 100 });
  });
});

it.each(['=1+1', '+1', '-1', '@SUM(A1)', ' =1', '\t=1', '\r=1', '＝1', 'a;=1', 'a;"=1', 'a\n=1'])(
  'a CSV cell cannot become a formula: %j',
  (service) => {
    const row = csvRow({ ...events[3], service });
    expect(row).toContain('1');
    expect(row.split(/[,;\t\r\n]/).filter((cell) => /^[\s"]*[=+\-@＝]/.test(cell))).toEqual([]);
  },
);

it('a time bound is an age or an unambiguous time', () => {
  const bound = (text) => parseTimeBound(text, '--since');
  expect(-bound('7d') + Date.now()).toBeGreaterThanOrEqual(7 * 86_400_000);
  const same = ['2026-03-01', '2026-03-01 00:00', '2026-03-01T01:00:00+01:00', '2026-03-01T00:00:00.000Z'];
  expect(new Set(same.map(bound))).toEqual(new Set([Date.UTC(2026, 2, 1)]));
  for (const text of ['01/02/2026', '24', '2026-02-30', '2026-13-01', ''])
    expect(() => bound(text)).toThrow('--since takes');
});
