import { describe, expect, test } from 'vitest';
import { createEchoScrubber, scrubJson, scrubText } from '../../src/detect/index.js';
import { AWS_KEY, EMAIL } from '../policies/run.js';

test.each([
  [`/arguments/${EMAIL}/0`, '/arguments/[EMAIL]/0'],
  ['params.arguments.4111111111111111.exp', 'params.arguments.[CARD].exp'],
  ['file:///mail/desk%40example%2Etest/a%20b', 'file:///mail/[EMAIL]/a b'],
  ['https://example.test/?to=desk%2540example.test', 'https://example.test/?to=[EMAIL]'],
  ['https://example.test/?n=4111+1111+1111+1111', 'https://example.test/?n=[CARD]'],
  ['https://example.test/?a=1&token=abc&b=2', 'https://example.test/?a=1&token=[SECRET]&b=2'],
  ['/urls/ftp:~1~1me:password@host', '/urls/ftp://me:[SECRET]@host'],
  [`https://${EMAIL}/inbox`, 'https://[EMAIL]/inbox'],
  [`file:///mail/${EMAIL}.txt`, 'file:///mail/[EMAIL]'],
  [`send_to_${AWS_KEY}`, 'send_to_[SECRET]'],
  ['order 123-45-6789', 'order [SSN]'],
  ['ftp://me:pw@host', 'ftp://me:[SECRET]@host'],
])('scrubs %s', (text, scrubbed) => {
  expect(scrubText(text)).toBe(scrubbed);
  expect(scrubText(scrubbed)).toBe(scrubbed);
});

test.each(['get_weather', 'file:///a%20b/100%', '/content/0/text', 'built 1798156800'])('leaves %s', (text) => {
  expect(scrubText(text)).toBe(text);
});

test('scrubs keys, values and whatever a telling key holds', () => {
  const value = {
    [EMAIL]: [EMAIL],
    'b@example.test': 1,
    n: 4111111111111111,
    dbPassword: 'x',
    headers: { Authorization: ['y'] },
    maxTokens: 5,
    progressToken: 'p',
  };
  expect(scrubJson(value)).toEqual({
    '[EMAIL]': ['[EMAIL]'],
    '[EMAIL]#1': 1,
    n: '[CARD]',
    dbPassword: '[SECRET]',
    headers: { Authorization: '[SECRET]' },
    maxTokens: 5,
    progressToken: 'p',
  });
});

describe('echoes', () => {
  const scrub = createEchoScrubber({
    name: 'files.delete_file',
    arguments: {
      note: 'Quorvane Zeth is not allowed to delete this file',
      word: 'hunter2hunter2',
      name: 'data',
      city: '東京都港区',
      pin: 482913,
      long: 'k'.repeat(3000),
    },
  });

  test.each([
    ['Tool files.delete_file is not allowed', 'Tool files.delete_file is not allowed'],
    ['note is required', 'note is required'],
    ['Secret found: aws-access-key-id', 'Secret found: aws-access-key-id'],
    [`Refused QUORVANE Zeth, ${EMAIL}`, 'Refused [VALUE], [EMAIL]'],
    ['Weak: hunter2hu...', 'Weak: [VALUE]...'],
    ['Bad name "data"', 'Bad name "[VALUE]"'],
    ['Wrong 482913', 'Wrong [VALUE]'],
    ['Outside 東京都港区', 'Outside [VALUE]'],
  ])('%s', (finding, scrubbed) => expect(scrub(finding)).toBe(scrubbed));

  test('an echo in the shape of a placeholder is still an echo', () => {
    expect(createEchoScrubber({ arguments: { a: 'QUORVANE' } })('Refused [QUORVANE]')).toBe('Refused [[VALUE]]');
  });

  test('a long finding is cut', () => expect(scrub('no '.repeat(100_000)).length).toBeLessThan(2100));

  test.each([
    ['one long string', `${'x '.repeat(5_000_000)}Quorvane`],
    ['many strings', [...Array(100_000).fill('x'), 'Quorvane']],
  ])('in %s, too much to search, every uncommon word counts', (_name, body) => {
    const scrubLarge = createEchoScrubber({ name: 'upload', arguments: { body } });
    expect(scrubLarge('Tool upload: body contains Quorvane')).toBe('Tool upload: body contains [VALUE]');
  });
});
