import { describe, expect, test } from 'vitest';
import { piiRedactor } from '../../src/policies/index.js';
import { frozenJson } from '../../src/protocol/json.js';
import { EMAIL, run, textResult } from './run.js';

const redactor = piiRedactor();
const redact = (payload, config = {}) => run(redactor, payload, { config }).payload ?? payload;
const redactText = (text, config = {}) => redact(textResult(text), config).content[0].text;

describe('finds text in', () => {
  const block = (text) => ({ type: 'text', text });
  test.each(
    Object.entries({
      'nested arguments': (text) => ({ name: 'send', arguments: { a: [{ b: { c: text } }] } }),
      'arguments named like protocol fields': (text) => ({
        arguments: { name: text, uri: text, cursor: text, data: text, type: 'image' },
      }),
      'an object key': (text) => ({ structuredContent: { [text]: 1 } }),
      'an embedded resource': (text) => ({ content: [{ type: 'resource', resource: { uri: 'file:///a', text } }] }),
      'a resource link': (text) => ({
        content: [{ type: 'resource_link', uri: 'file:///a', name: text, description: text }],
      }),
      'a resource': (text) => ({ contents: [{ uri: 'file:///a', text }] }),
      'sampling messages': (text) => ({
        systemPrompt: text,
        messages: [
          { role: 'assistant', content: [{ type: 'tool_use', id: '1', name: 'find', input: { id: text } }] },
          {
            role: 'user',
            content: [{ type: 'tool_result', toolUseId: '1', content: [block(text)], structuredContent: { text } }],
          },
        ],
      }),
      'a completion': (text) => ({ model: 'm', message: { role: 'assistant', content: text }, metadata: { id: text } }),
      'an error': (text) => ({ error: { code: -1, message: text, data: { code: text } } }),
      progress: (text) => ({ progressToken: 1, progress: 1, message: text }),
      'a log': (text) => ({ level: 'info', data: { level: text } }),
      'an answered form': (text) => ({ action: 'accept', content: { name: text, role: text } }),
      'embedded requests': (text) => ({
        inputRequests: { a: { method: 'sampling/createMessage', params: { messages: [{ content: block(text) }] } } },
      }),
      'embedded answers': (text) => ({ inputResponses: { id: { action: 'accept', content: { name: text } } } }),
      "a vendor's _meta": (text) => ({ _meta: { 'com.example/owner': text } }),
      'a field that no schema knows': (text) => ({ extra: { name: text }, status: { id: text } }),
    }),
  )('%s', (_name, build) => expect(redact(build(EMAIL))).toEqual(build('[EMAIL]')));
});

test('leaves protocol fields and binary data alone', () => {
  const payload = {
    name: EMAIL,
    cursor: EMAIL,
    nextCursor: EMAIL,
    requestState: EMAIL,
    _meta: { progressToken: EMAIL, baggage: EMAIL, 'io.modelcontextprotocol/clientInfo': { name: EMAIL } },
    content: [
      { type: 'image', mimeType: 'image/png', data: '/4111111111111111/' },
      { type: 'resource', resource: { uri: `mailto:${EMAIL}`, blob: '/4111111111111111/' } },
    ],
    structuredContent: { mimeType: 'image/png', data: `${'A'.repeat(60)}/4111111111111111/` },
  };
  expect(run(redactor, payload)).toEqual({ modified: false });
});

test('changes only the address between escaped quotes, beside a Windows path', () => {
  const json = (address) =>
    `{ "note" : "\\"${address}\\" C:\\\\tmp\\\\", "next":"C:\\\\tmp\\\\${address}", "n": 1.50, "e":"\\u00e9" }`;
  expect(redactText(json('nancy@example.test'))).toBe(json('[EMAIL]'));
});

test('makes a redacted JSON number a string, also in JSON lines and under a telling key', () => {
  expect(redactText('[4111111111111111, 9007199254741007]')).toBe('["[CARD]", 9007199254741007]');
  expect(redactText('{"a":1}\n{"card":4111111111111111}\n')).toBe('{"a":1}\n{"card":"[CARD]"}\n');
  expect(redact({ arguments: { card: 4111111111111111, n: 4111111111111111 } }).arguments).toEqual({
    card: '[CARD]',
    n: 4111111111111111,
  });
});

test('reads a key as a label, but not the key of a text block', () => {
  expect(
    redact({ arguments: { homePhone: '2125550147', phone: { number: '2125550147' }, orderId: '212-555-0147' } })
      .arguments,
  ).toEqual({
    homePhone: '[PHONE]',
    phone: { number: '[PHONE]' },
    orderId: '212-555-0147',
  });
  expect(redactText('2147483647')).toBe('2147483647');
});

test("an id that may be a person's excuses bare digits only", () => {
  expect(redact({ arguments: { id: ['123-45-6789', '4111111111111111'], taxId: '123456789' } }).arguments).toEqual({
    id: ['[SSN]', '4111111111111111'],
    taxId: '[SSN]',
  });
});

test('keeps every member when keys are redacted alike', () => {
  const { structuredContent } = redact(
    JSON.parse('{"structuredContent":{"a@example.test":1,"[EMAIL]":2,"b@example.test":3,"__proto__":4}}'),
  );
  expect(JSON.stringify(structuredContent)).toBe('{"[EMAIL]#2":1,"[EMAIL]":2,"[EMAIL]#3":3,"__proto__":4}');
});

test('shares what it did not change, and counts what it did', () => {
  const payload = frozenJson({ arguments: { kept: { n: 1 }, to: [EMAIL, '123-45-6789'] } });
  const result = run(redactor, payload);
  expect(result.payload.arguments.kept).toBe(payload.arguments.kept);
  expect(result.info).toEqual({ redactions: 2, rules: { email: 1, ssn: 1 } });
});

test('redacts only the chosen kinds, and IP addresses only on request', () => {
  expect(redactText(`${EMAIL} 192.0.2.1`)).toBe('[EMAIL] 192.0.2.1');
  expect(redactText(`${EMAIL} 192.0.2.1`, { patterns: ['ip'] })).toBe(`${EMAIL} [IP]`);
});

test('honours the allow-list, whatever the case or punctuation', () => {
  const config = { allow: ['*@example.test', '800-555-0199'] };
  expect(redactText('Desk@Example.test (800) 555-0199 a@example.test.example.com', config)).toBe(
    'Desk@Example.test (800) 555-0199 [EMAIL]',
  );
});

test('applies custom patterns, and never to a placeholder', () => {
  const config = { custom: [{ name: 'badge', pattern: '[A-Z]{3,}' }] };
  expect(redactText(`ABC ${EMAIL}`, config)).toBe('[BADGE] [EMAIL]');
});

test('ends on a pattern that would backtrack, and fails on one that would rescan', () => {
  const text = `${'a'.repeat(60_000)}!`;
  expect(redactText(text, { custom: [{ name: 'x', pattern: '(a+)+$' }] })).toBe(text);
  expect(() => redactText(`${text}b`, { custom: [{ name: 'x', pattern: 'a[^!]*b|a' }] })).toThrow(
    expect.objectContaining({ cause: 'timeout' }),
  );
});

test.each([
  [String.raw`{'body': 'Hi:\n$\t$'}`],
  [String.raw`{"cut": "short\n$ and so o`],
  ['http://localhost:3000?email=$'],
  ['http://db:5432,$'],
  ['ssh into it and then write to $'],
])('only the address changes in %s', (text) => {
  expect(redactText(text.replaceAll('$', EMAIL))).toBe(text.replaceAll('$', '[EMAIL]'));
});

test.each(['C:\\Users\\', 'CORP\\', '\\\\files\\home\\'])('an address after %s keeps no letter', (folder) => {
  expect(redactText(`${folder}nancy@example.test`)).toBe(`${folder}[EMAIL]`);
});

test.each(['ssh -i key.pem -p 22 -v deploy@example.test', 'scp ./a.txt deploy@example.test', 'y = x@self.weight'])(
  'leaves %s',
  (text) => expect(redactText(text)).toBe(text),
);

test('text that only begins like base64 is not taken for binary data', () => {
  const log = (author) => ({ structuredContent: { mimeType: 'text/plain', data: `${'9f2c'.repeat(10)} ${author}` } });
  expect(redact(log(EMAIL))).toEqual(log('[EMAIL]'));
});
