import { InterceptorFailure } from './errors.js';
import type { MutationResult, Severity, ValidationMessage, ValidationResult } from './interceptor.js';
import { isArray, isObject } from './json.js';

export type Finding = ValidationMessage & { severity: Severity };

const RANK: Record<Severity, number> = { info: 0, warn: 1, error: 2 };
const NO_FINDINGS: readonly Finding[] = Object.freeze([]);

function isSeverity(value: unknown): value is Severity {
  return value === 'info' || value === 'warn' || value === 'error';
}

/** Throws a `bad_result` failure unless `value` has a verdict. A denial with malformed details is still a denial. */
export function checkValidationResult(value: unknown): asserts value is ValidationResult {
  if (!isObject(value) || typeof value.valid !== 'boolean' || (value.valid && value.type === 'mutation')) {
    throw new InterceptorFailure('bad_result', 'a validator must return { valid: boolean }');
  }
}

export function checkMutationResult(value: unknown): asserts value is MutationResult {
  if (!isObject(value) || typeof value.modified !== 'boolean' || value.type === 'validation') {
    throw new InterceptorFailure('bad_result', 'a mutator must return { modified: boolean }');
  }
  if (value.modified && value.payload == null)
    throw new InterceptorFailure('bad_result', 'modified is true but there is no payload');
}

/** The result's messages, each with a severity. */
export function findingsOf(result: ValidationResult): readonly Finding[] {
  const messages: unknown = result.messages;
  if (!isArray(messages)) return NO_FINDINGS;
  const fallback = isSeverity(result.severity) ? result.severity : result.valid ? 'info' : 'error';
  return messages.map((entry) => {
    const { message, severity, path } = isObject(entry)
      ? entry
      : { message: entry, severity: undefined, path: undefined };
    return {
      message: typeof message === 'string' ? message : '',
      severity: isSeverity(severity) ? severity : fallback,
      ...(typeof path === 'string' && { path }),
    };
  });
}

/** The top-level severity, else the worst finding's, else `error` for an invalid result. */
export function severityOf(result: ValidationResult, findings: readonly Finding[]): Severity | undefined {
  if (isSeverity(result.severity)) return result.severity;
  if (findings.length === 0) return result.valid ? undefined : 'error';
  return findings.reduce<Severity>((worst, { severity }) => (RANK[severity] > RANK[worst] ? severity : worst), 'info');
}
