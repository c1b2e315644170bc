// Seeded fuzzing of the parsers. SIGHTLINE_FUZZ_RUNS makes it longer.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { frozenJson } from '../../src/protocol/json.js';
import { stringifyKeepingNumbers } from '../../src/wire/exact-numbers.js';
import { createLineSplitter } from '../../src/wire/lines.js';
import { parseMessage } from '../../src/wire/message.js';
import { textAt } from '../../src/wire/scan.js';
import { createSseParser } from '../../src/wire/sse.js';
import { FUZZ, jsonText, numberText } from '../support/json-text.js';

const cuts = fc.array(fc.nat(), { maxLength: 12 });
const shown = (frame) => (Buffer.isBuffer(frame) ? frame.toString() : frame && 'oversized');

function feed(reader, text, at) {
  const bytes = Buffer.from(text);
  const points = [0, ...at.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  points.slice(1).forEach((end, index) => reader.push(bytes.subarray(points[index], end)));
  reader.end();
}

function readSse(text, at, limit = 1 << 20) {
  const events = [];
  const onEvent = ({ data, ...fields }) => events.push({ ...fields, data: shown(data) });
  feed(createSseParser(limit, { onEvent, onComment: (comment) => events.push({ comment }) }), text, at);
  return events;
}

describe('lines', () => {
  test('are the same for any chunking', () => {
    const line = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 20 }).map((text) => `{${text}}`);
    fc.assert(
      fc.property(fc.array(fc.tuple(line, fc.constantFrom('\n', '\r\n', '\n\n', '\n \n'))), cuts, (lines, at) => {
        const read = [];
        feed(createSplitter(read, 1000), lines.flat().join(''), at);
        expect(read).toEqual(lines.map(([text]) => text));
      }),
      FUZZ,
    );
  });

  test('over the limit keep their id, and spoil nothing after them', () => {
    const big = `{"result":{"id":1,"text":"${'x'.repeat(20_000)}"},"jsonrpc":"2.0","id":"mine"}`;
    fc.assert(
      fc.property(cuts, (at) => {
        const read = [];
        feed(
          createLineSplitter(100, (line) => read.push(parseMessage(line, 9))),
          `${big}\n{"jsonrpc":"2.0","method":"a"}`,
          at,
        );
        expect(read).toMatchObject([
          { detail: 'limits.messageSize', idText: '"mine"', isResponse: true },
          { method: 'a' },
        ]);
      }),
      FUZZ,
    );
  });

  const createSplitter = (read, limit) => createLineSplitter(limit, (line) => read.push(shown(line)));
});

describe('server-sent events', () => {
  test('with CRLF and two data lines are one event, split at any byte', () => {
    const text = '\ufeffid: 7\r\ndata: {"a":\r\ndata:"é"}\r\n\r\n';
    const every = Array.from({ length: Buffer.byteLength(text) }, (_, index) => index);
    for (const at of [every, ...every.map((cut) => [cut])])
      expect(readSse(text, at)).toEqual([{ id: '7', data: '{"a":\n"é"}' }]);
  });

  test('are what was written, for any line ending and chunking', () => {
    const value = fc.string({ unit: 'grapheme', maxLength: 8 });
    const event = fc.record({ id: value, data: fc.array(value, { minLength: 1, maxLength: 3 }), comment: value });
    fc.assert(
      fc.property(fc.array(event), fc.constantFrom('\n', '\r', '\r\n'), cuts, (events, ending, at) => {
        const lines = events.flatMap(({ id, data, comment }) => [
          `:${comment}`,
          `id: ${id}`,
          ...data.map((line) => `data: ${line}`),
          '',
        ]);
        const expected = events.flatMap(({ id, data, comment }) => [{ comment }, { id, data: data.join('\n') }]);
        expect(readSse(lines.map((line) => line + ending).join(''), at)).toEqual(expected);
      }),
      FUZZ,
    );
  });

  test('made of junk, and over the limit, are the same for any chunking', () => {
    const junk = fc.array(fc.constantFrom('data', 'data:', 'id', ':', ' ', '\r', '\n', '\n\n', 'é', 'xxxxxxxxxxxx'), {
      maxLength: 40,
    });
    fc.assert(
      fc.property(
        junk,
        cuts,
        (parts, at) => void expect(readSse(parts.join(''), at, 16)).toEqual(readSse(parts.join(''), [], 16)),
      ),
      FUZZ,
    );
  });
});

describe('messages', () => {
  test('that are damaged never throw, and any id that is found is valid JSON', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.constantFrom('', '"', '\\', '{', '}', '[', ']', ',', ':', '\0')), {
      maxLength: 3,
    });
    fc.assert(
      fc.property(jsonText, damage, fc.boolean(), (value, edits, idFirst) => {
        let text = idFirst
          ? `{"id":"a\\"b","jsonrpc":"2.0","result":${value}}`
          : `{"result":${value},"jsonrpc":"2.0","id":12}`;
        for (const [at, put] of edits)
          text = text.slice(0, at % text.length) + put + text.slice((at % text.length) + 1);
        const message = parseMessage(text, 16);
        if (message.kind === 'fault') expect(['string', 'number']).toContain(typeof JSON.parse(message.idText ?? '0'));
        else if (message.kind !== 'batch') expect(message.body).toEqual(JSON.parse(text));
      }),
      FUZZ,
    );
  });

  test('that are not UTF-8 are refused, since two readers could repair them differently', () => {
    expect(parseMessage(Buffer.from('{"jsonrpc":"2.0","method":"\xff"}', 'latin1'), 9)).toMatchObject({
      kind: 'fault',
      code: -32700,
    });
  });
});

describe('after a mutation', () => {
  const rewrite = (text, change) => {
    const { body } = parseMessage(`{"jsonrpc":"2.0","id":1,"result":${text}}`, 64);
    return stringifyKeepingNumbers(frozenJson(change(body.result), body.result), body.result, text);
  };

  test('every number keeps its digits, even if the mutator copied the whole payload', () => {
    fc.assert(
      fc.property(jsonText, numberText, fc.boolean(), (value, number, copies) => {
        const text = `{"v":${value},"n":{"x":${number}},"to":"a"}`;
        const written = rewrite(text, (result) => ({ ...(copies ? structuredClone(result) : result), to: 'b' }));
        const numbers = (json) =>
          json
            .replace(/"(?:[^"\\]|\\.)*"/g, '')
            .match(/-?\d[\d.eE+-]*/g)
            .sort();
        expect(JSON.parse(written)).toEqual({ ...JSON.parse(text), to: 'b' });
        expect([textAt(written, ['n', 'x']), numbers(written)]).toEqual([number, numbers(text)]);
      }),
      FUZZ,
    );
  });

  test('a number that moved keeps its digits, and one that changed does not', () => {
    const rows = '{"rows":[{"k":"a","id":9007199254740992},{"k":"b","id":9007199254740993}]}';
    expect(rewrite(rows, (result) => ({ rows: result.rows.slice(1) }))).toBe(
      '{"rows":[{"k":"b","id":9007199254740993}]}',
    );
    expect(rewrite('{"a":12345678901234567890,"b":1.0}', ({ a }) => ({ moved: [a], b: 2 }))).toBe(
      '{"moved":[12345678901234567890],"b":2}',
    );
  });

  test('a long spelling does not spread to equal numbers', () => {
    const text = '{"a":1.0000000000000000,"b":1,"x":0.10000000000000001,"y":0.1}';
    expect(rewrite(text, (result) => ({ ...result, added: 1 }))).toBe(text.replace('}', ',"added":1}'));
  });

  test('rows that differ only beyond the precision of a double are not confused', () => {
    const rows = '{"rows":[{"id":9007199254740992},{"id":9007199254740993}]}';
    expect(rewrite(rows, (result) => ({ rows: result.rows.slice(1) }))).toBe('{"rows":[{"id":9007199254740993}]}');
  });
});
