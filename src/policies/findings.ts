import { scrubText } from '../detect/index.js';
import type { KeyPath } from '../protocol/errors.js';
import type { Phase, Severity, ValidationMessage, ValidationResult } from '../protocol/interceptor.js';

export const VALID: ValidationResult = Object.freeze({ valid: true });

/** A result lists this many findings at most. */
export const MAX_FINDINGS = 20;

/** A path as the SEP writes it, such as `params.arguments.to[0]`. Keys can hold what was matched, so they are scrubbed. */
export function findingPath(phase: Phase, path: KeyPath): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    const name = scrubText(key.slice(0, 1024)).slice(0, 64);
    return /^[A-Za-z_$][\w$-]*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
  });
  return phase === 'response' && path[0] === 'error'
    ? steps.join('').slice(1)
    : (phase === 'request' ? 'params' : 'result') + steps.join('');
}

export function verdict(findings: readonly ValidationMessage[], severity: Severity = 'error'): ValidationResult {
  if (findings.length === 0) return VALID;
  return {
    valid: false,
    severity,
    messages: findings.slice(0, MAX_FINDINGS).map((finding) => ({ ...finding, severity })),
  };
}
