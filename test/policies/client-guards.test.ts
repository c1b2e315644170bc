import { describe, expect, test } from 'vitest';
import { elicitationPiiBlocker, samplingGuard } from '../../src/policies/index.js';
import { run } from './run.js';

const paths = (result) => result.messages?.map(({ path }) => path) ?? [];

describe('sampling-guard', () => {
  const config = { maxTokens: 100, allowedModels: ['acme-small-*'] };
  const check = (payload, phase = 'request') => paths(run(samplingGuard(), payload, { config, phase }));

  test('wants a token limit within its own', () => {
    expect(check({ maxTokens: 100 })).toEqual([]);
    for (const maxTokens of [101, -1, '5', undefined]) expect(check({ maxTokens })).toEqual(['params.maxTokens']);
  });

  test('checks the hints, the named model and the model that answered', () => {
    const hints = [{ name: 'acme-small-2' }, { name: 'small' }, { name: 'acme-large' }];
    expect(check({ maxTokens: 1, modelPreferences: { hints } })).toEqual(['params.modelPreferences.hints[2].name']);
    expect(check({ maxTokens: 1, model: 'small' })).toEqual(['params.model']);
    expect(check({ model: 'acme-large' }, 'response')).toEqual(['result.model']);
    expect(check({ model: 'acme-small-1' }, 'response')).toEqual([]);
  });
});

describe('elicitation-pii-blocker', () => {
  const blocker = elicitationPiiBlocker();
  const form = (name, field = {}, message = 'Please fill this in', config = {}) =>
    run(
      blocker,
      { message, requestedSchema: { type: 'object', properties: { [name]: { type: 'string', ...field } } } },
      { config },
    );

  test.each([
    ['password'],
    ['newPassword2'],
    ['confirm_password'],
    ['creditCardNumber'],
    ['APIKey'],
    ['user-ssn'],
    ['ｐａｓｓ\u200bword'],
    ['a', { title: 'Card number' }],
    ['a', { title: "Driver's license" }],
    ['a', { format: 'password' }],
    ['password', { items: { enum: ['a'] } }],
    ['password', { anyOf: [] }],
    ['password', { enum: [] }],
    ['a', { description: 'Enter the PIN that came with the letter in the post' }],
    ['a', {}, 'Please enter your GitHub password to go on'],
  ])('refuses %j %j', (...parts) => expect(form(...parts).valid).toBe(false));

  test.each([
    ['shipping'],
    ['className'],
    ['passwordLength'],
    ['maxTokens'],
    ['secretName'],
    ['creditCard', { oneOf: [{ const: 'work', title: 'Work card' }] }],
    ['creditCard', { type: 'array', items: { enum: ['work', 'home'] } }],
    ['rememberPassword', { type: 'boolean' }],
    ['email', { description: 'Where we send the password reset link' }],
    ['name', {}, 'Enter your name. Never share your password.'],
    ['name', {}, 'Enter a name for the API key'],
  ])('passes %j %j', (...parts) => expect(form(...parts)).toEqual({ valid: true }));

  test('names the rule and the field', () => {
    expect(form('cvv').messages).toEqual([
      {
        severity: 'error',
        message: 'The form asks for sensitive data (rule: sensitiveFields, cvv)',
        path: 'params.requestedSchema.properties.cvv',
      },
    ]);
  });

  test('takes more fields, exceptions and patterns', () => {
    const config = {
      sensitiveFields: ['date_of_birth', '生年月日'],
      allowFields: ['pin'],
      blockedPatterns: ['(?i)salary'],
    };
    expect(['dateOfBirth', '生年月日', 'password', 'pin'].map((name) => form(name, {}, '', config).valid)).toEqual([
      false,
      false,
      false,
      true,
    ]);
    expect(paths(form('a', {}, 'Your Salary?', config))).toEqual(['params.message']);
  });

  test('passes URL mode, where the answer does not go through the client', () => {
    expect(run(blocker, { mode: 'url', url: 'https://example.test', message: 'Enter your API key' }).valid).toBe(true);
  });
});
