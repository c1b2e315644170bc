import type { Detector } from '../detect/detector.js';
import type { Finder } from '../detect/match.js';
import { patternFinder, PatternOverrun } from '../detect/pattern.js';
import { PERSONAL_KINDS } from '../detect/personal.js';
import { ConfigError, InterceptorFailure, type KeyPath } from '../protocol/errors.js';
import { onBothPhases } from '../protocol/hooks.js';
import type { Hook, MutationResult } from '../protocol/interceptor.js';
import { patternOption } from './options.js';
import { walkText, type WalkOptions } from './walk.js';

/** Every event whose payload carries what a user, a model or a tool wrote. */
export const TEXT_HOOKS: readonly Hook[] = [
  ...onBothPhases([
    'tools/call',
    'prompts/get',
    'resources/read',
    'sampling/createMessage',
    'elicitation/create',
    'llm/completion',
  ]),
  { events: ['notifications/progress', 'notifications/message'], phase: 'request' },
];

export interface CustomRule {
  rule: string;
  pattern: string;
  placeholder: string;
  /** Where the pattern is in the config. */
  path: KeyPath;
}

const UNCHANGED: MutationResult = Object.freeze({ modified: false });
const BUILT_IN_PLACEHOLDERS = [...PERSONAL_KINDS, 'secret', 'redacted'].map((kind) => `[${kind.toUpperCase()}]`);

export function customFinders(rules: readonly CustomRule[]): Finder[] {
  const placeholders = [...BUILT_IN_PLACEHOLDERS, ...rules.map(({ placeholder }) => placeholder)];
  return rules.map(({ rule, pattern, placeholder, path }) => {
    const compiled = patternOption(pattern, path);
    if (compiled.test('')) throw new ConfigError('must not match the empty text', path);
    return patternFinder(compiled, rule, placeholder, placeholders);
  });
}

/** Runs each detector in turn over every text in the payload. */
export function maskPayload<Payload>(
  payload: Payload,
  detectors: readonly Detector[],
  options?: WalkOptions,
): MutationResult<Payload> {
  const counts = new Map<string, number>();
  let redactions = 0;
  const count = (rule: string): void => {
    redactions++;
    counts.set(rule, (counts.get(rule) ?? 0) + 1);
  };
  try {
    const masked = walkText(
      payload,
      (text, key) => {
        for (const detector of detectors) text = detector.mask(text, key, count);
        return text;
      },
      options,
    );
    if (masked === payload) return UNCHANGED as MutationResult<Payload>;
    return { modified: true, payload: masked as Payload, info: { redactions, rules: Object.fromEntries(counts) } };
  } catch (error) {
    throw error instanceof PatternOverrun ? new InterceptorFailure('timeout', error.message) : error;
  }
}
