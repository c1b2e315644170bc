import { createDetector, type Detector } from '../detect/detector.js';
import { findInvisible } from '../detect/invisible.js';
import { DEFAULT_KINDS, personalFinders } from '../detect/personal.js';
import { secretFinders } from '../detect/secrets.js';
import { defineMutator, type Interceptor } from '../protocol/interceptor.js';
import { VERSION } from '../protocol/version.js';
import { ALLOW_OPTION, allowList } from './allow-list.js';
import { customFinders, maskPayload, TEXT_HOOKS } from './masking.js';
import { defineOptions, listOf, objectOf, TEXT } from './options.js';
import { DISABLE_OPTION } from './secret-scanner.js';

interface Config {
  sensitivityLevel?: 'low' | 'medium' | 'high';
  redactPatterns?: string[];
  stripInvisible?: boolean;
  disable?: string[];
  allow?: string[];
}

const SCHEMA = objectOf({
  sensitivityLevel: {
    type: 'string',
    enum: ['low', 'medium', 'high'],
    description: 'low masks only redactPatterns; medium, the default, also secrets; high also personal data.',
  },
  redactPatterns: listOf(TEXT, 'RE2 patterns to replace with [REDACTED].'),
  stripInvisible: {
    type: 'boolean',
    description: 'Remove Unicode tag and bidirectional control characters. Default: true.',
  },
  disable: DISABLE_OPTION,
  allow: ALLOW_OPTION,
});

function compile({ sensitivityLevel, redactPatterns = [], stripInvisible = true, disable, allow }: Config): Detector[] {
  const rules = redactPatterns.map((pattern, index) => ({
    rule: `redactPatterns[${index}]`,
    pattern,
    placeholder: '[REDACTED]',
    path: ['redactPatterns', index],
  }));
  const finders = [
    ...(sensitivityLevel === 'low' ? [] : secretFinders(disable)),
    ...(sensitivityLevel === 'high' ? personalFinders(DEFAULT_KINDS) : []),
    ...customFinders(rules),
  ];
  const masker = createDetector(finders, { allows: allowList(allow) });
  // Stripping comes first, or an invisible character inside a secret would hide it.
  return stripInvisible ? [createDetector([findInvisible]), masker] : [masker];
}

/** Masks secrets and configured patterns, and strips characters that hide text from people. */
export function contentFilter(): Interceptor {
  const options = defineOptions(SCHEMA, compile);
  return defineMutator({
    name: 'content-filter',
    version: VERSION,
    description: 'Masks secrets and configured patterns, and strips invisible Unicode',
    hooks: [
      ...TEXT_HOOKS,
      { events: ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'], phase: 'response' },
    ],
    // Ahead of pii-redactor, which then sees the text without invisible characters.
    priorityHint: -2000,
    allReplies: true,
    ...options.declaration,
    handler: ({ payload, config }) => maskPayload(payload, options.of(config)),
  });
}
