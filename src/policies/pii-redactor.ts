import { createDetector, type Detector } from '../detect/detector.js';
import { DEFAULT_KINDS, PERSONAL_KINDS, personalFinders, type PersonalKind } from '../detect/personal.js';
import { ConfigError } from '../protocol/errors.js';
import { defineMutator, type Interceptor } from '../protocol/interceptor.js';
import { VERSION } from '../protocol/version.js';
import { ALLOW_OPTION, allowList } from './allow-list.js';
import { customFinders, maskPayload, TEXT_HOOKS } from './masking.js';
import { defineOptions, listOf, objectOf, TEXT } from './options.js';

interface Config {
  patterns?: (PersonalKind | 'credit_card')[];
  custom?: { name: string; pattern: string; placeholder?: string }[];
  allow?: string[];
}

const SCHEMA = objectOf({
  patterns: listOf(
    { type: 'string', enum: [...PERSONAL_KINDS, 'credit_card'] },
    'The kinds to redact. Default: all but ip.',
  ),
  custom: listOf(
    objectOf({ name: TEXT, pattern: TEXT, placeholder: TEXT }, ['name', 'pattern']),
    'More kinds, as RE2 patterns.',
  ),
  allow: ALLOW_OPTION,
});

const WALK = { numbersUnder: /card|phone|mobile|ssn|social|^(?:pan|tel|fax)$/i };
const ANY_KIND_NEEDS = /[\d@:\\]/;

function compile({ patterns, custom = [], allow }: Config): Detector[] {
  const kinds = patterns?.map((kind) => (kind === 'credit_card' ? 'card' : kind)) ?? DEFAULT_KINDS;
  if (kinds.length + custom.length === 0) throw new ConfigError('must name a kind, unless custom does', ['patterns']);
  const rules = custom.map(({ name, pattern, placeholder = `[${name.toUpperCase()}]` }, index) => {
    // eslint-disable-next-line no-control-regex
    if (/["\\\x00-\x1f]/.test(placeholder)) {
      throw new ConfigError('must have no quote, backslash or control character', [
        'custom',
        index,
        custom[index]?.placeholder ? 'placeholder' : 'name',
      ]);
    }
    return { rule: name, pattern, placeholder, path: ['custom', index, 'pattern'] };
  });
  const finders = [...customFinders(rules), ...personalFinders(kinds)];
  return [
    createDetector(finders, { allows: allowList(allow), precheck: rules.length === 0 ? ANY_KIND_NEEDS : undefined }),
  ];
}

/** Replaces personal data with placeholders such as `[EMAIL]`. */
export function piiRedactor(): Interceptor {
  const options = defineOptions(SCHEMA, compile);
  return defineMutator({
    name: 'pii-redactor',
    version: VERSION,
    description: 'Replaces email addresses, phone numbers, US SSNs, payment cards and IBANs with placeholders',
    hooks: TEXT_HOOKS,
    priorityHint: { request: -1000, response: 1000 },
    allReplies: true,
    ...options.declaration,
    handler: ({ payload, config }) => maskPayload(payload, options.of(config), WALK),
  });
}
