import { toWords } from '../detect/match.js';
import { ConfigError, type KeyPath } from '../protocol/errors.js';
import { defineValidator, type Interceptor, type ValidationMessage } from '../protocol/interceptor.js';
import { isArray, isObject, member, stringMember } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import { findingPath, MAX_FINDINGS, verdict } from './findings.js';
import { defineOptions, listOf, objectOf, patternOption, TEXT } from './options.js';

interface Config {
  sensitiveFields?: string[];
  allowFields?: string[];
  blockedPatterns?: string[];
}

const SCHEMA = objectOf({
  sensitiveFields: listOf(TEXT, 'More things that a form must not ask for, beside the built-in ones.'),
  allowFields: listOf(TEXT, 'Field names that are never refused.'),
  blockedPatterns: listOf(
    TEXT,
    "RE2 patterns that the message and the fields' names, titles and descriptions must not match.",
  ),
});

const SENSITIVE =
  `password, passwd, pwd, pass phrase, pass code, pin, otp, totp, one time code, verification code, 2fa code,
  mfa code, recovery code, security code, security answer, secret, secret key, api key, access key, private key, api token,
  access token, auth token, bearer token, refresh token, credentials, seed phrase, recovery phrase, credit card, debit card,
  card number, card no, card num, cc number, cc num, cvv, cvc, iban, bank account, routing number, ssn, social security,
  tax id, passport number, national id, drivers license, maiden name`.split(/,\s+/);

/** What may follow the name of a sensitive thing and still mean the thing itself, unlike `length` or `hint`. */
const SAME_THING =
  '(?: ?(?:number|num|no|code|value|details|confirm|confirmation|again|repeat|input|field|optional|required|\\d+(?!\\d)))';
const ASKS =
  '\\b(?:enter|reenter|provide|type|paste|input|supply|share|give (?:me|us)|send (?:me|us)|submit|tell (?:me|us)|need|what is|whats|confirm your|^your)';
const NOT_ASKING = /\b(?:never|not|dont)(?: \w+){0,2} $/;

function compile({ sensitiveFields = [], allowFields = [], blockedPatterns = [] }: Config) {
  const terms = [...SENSITIVE, ...sensitiveFields].map((term, index) => {
    const custom = index >= SENSITIVE.length;
    const words = spelling(term);
    if (words === '')
      throw new ConfigError('must have a letter or a digit', ['sensitiveFields', index - SENSITIVE.length]);
    const body = words.replaceAll(' ', ' ?');
    return {
      term,
      names: new RegExp(`(?:^| )${body}${custom ? 's?(?: |$|\\d)' : `${SAME_THING}{0,3}(?:$| (?:for|of|to|on) )`}`),
      request: new RegExp(
        `${ASKS}(?: (?!(?:for|of|to|about|name|without) )\\S{1,24}){0,4} ${body}(?: (?!(?:length|hint|name|policy|manager|type)\\b)|$)`,
        'g',
      ),
    };
  });
  return {
    allowed: new Set(allowFields),
    patterns: blockedPatterns.map((source, index) => patternOption(source, ['blockedPatterns', index])),
    named: (label: string) => {
      const words = spelling(label);
      return terms.find(({ names }) => names.test(words))?.term;
    },
    asked: (sentence: string) => {
      const words = spelling(sentence);
      const isMeant = ({ index }: RegExpExecArray): boolean =>
        !NOT_ASKING.test(words.slice(Math.max(0, index - 32), index));
      return terms.find(({ request }) => [...words.matchAll(request)].some(isMeant))?.term;
    },
  };
}

function isChoice(field: unknown): boolean {
  const schema = member(field, 'type') === 'array' ? member(field, 'items') : field;
  const [values, options] = [member(schema, 'enum'), member(schema, 'oneOf') ?? member(schema, 'anyOf')];
  if (isArray(values) && values.length > 0) return true;
  return isArray(options) && options.length > 0 && options.every((option) => member(option, 'const') !== undefined);
}

/** Lower-case words, without the accents, wide forms and invisible characters that could disguise them. */
function spelling(text: string): string {
  // Marks also go first, since normalising sorts a run of them in quadratic time.
  const plain = text
    .replace(/\p{M}/gu, '')
    .normalize('NFKD')
    .replace(/[\p{M}\p{Cf}]|['’](?=[st]\b)/gu, '');
  return plain
    .replace(/[ -~]+/g, (ascii) => ` ${toWords(ascii.replaceAll('[', ' '))} `)
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .toLowerCase()
    .trim();
}

/** Refuses forms that ask the user for credentials or financial and government numbers. */
export function elicitationPiiBlocker(): Interceptor {
  const options = defineOptions(SCHEMA, compile);
  return defineValidator({
    name: 'elicitation-pii-blocker',
    version: VERSION,
    description: 'Prevents elicitation forms from asking for sensitive information',
    hooks: [{ events: ['elicitation/create'], phase: 'request' }],
    ...options.declaration,
    handler({ payload, config }) {
      const { allowed, patterns, named, asked } = options.of(config);
      const findings: ValidationMessage[] = [];
      const judge = (path: KeyPath, texts: string[], term: string | undefined): void => {
        const blocked = patterns.findIndex((pattern) => texts.some((text) => pattern.test(text)));
        if (term === undefined && blocked < 0) return;
        const rule = term === undefined ? `blockedPatterns[${blocked}]` : `sensitiveFields, ${term}`;
        findings.push({
          message: `The form asks for sensitive data (rule: ${rule})`,
          path: findingPath('request', path),
        });
      };
      let takesText = false;
      const inspect = (schema: unknown, path: KeyPath): void => {
        const fields = member(schema, 'properties') ?? member(member(schema, 'items'), 'properties');
        for (const [name, field] of Object.entries(isObject(fields) ? fields : {})) {
          if (allowed.has(name) || findings.length >= MAX_FINDINGS) continue;
          const [title = '', description = '', format = ''] = ['title', 'description', 'format'].map((key) =>
            stringMember(field, key),
          );
          // A yes or no, or a choice from a list, cannot carry a secret.
          const open = member(field, 'type') !== 'boolean' && !isChoice(field);
          takesText ||= open;
          const labels = [
            name,
            title,
            format,
            ...(description.length <= 32 && !/\b(?:no|not|never)\b/i.test(description) ? [description] : []),
          ];
          const term = open ? (labels.map(named).find(Boolean) ?? asked(title) ?? asked(description)) : undefined;
          judge([...path, 'properties', name], [name, title, description], term);
          inspect(field, [...path, 'properties', name]);
        }
      };
      inspect(member(payload, 'requestedSchema'), ['requestedSchema']);
      // With no field to type into, as in URL mode, nothing passes through the client.
      const message = stringMember(payload, 'message') ?? '';
      judge(['message'], [message], takesText && findings.length === 0 ? asked(message) : undefined);
      return verdict(findings);
    },
  });
}
