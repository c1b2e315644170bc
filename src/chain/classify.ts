import { InterceptorFailure, type FailureCause } from '../protocol/errors.js';
import { checkMutationResult, checkValidationResult, findingsOf, severityOf } from '../protocol/results.js';
import type { Crossing } from './crossing.js';
import { acceptMutation } from './immutable.js';
import type { Link } from './link.js';
import type { Effect, SkipCause, StepRecord, StepSubject } from './records.js';

/** What a step did and what policy makes of it. */
export type Verdict = Omit<StepRecord, 'subject' | 'spanId' | 'startMs' | 'durationMs' | 'input'>;

const NO_FINDINGS: Verdict['findings'] = Object.freeze([]);

export function classifyResult(
  result: unknown,
  link: Link,
  subject: StepSubject,
  input: unknown,
  crossing: Crossing,
): Verdict {
  const audit = subject.mode === 'audit';
  try {
    if (subject.type === 'validation') {
      checkValidationResult(result);
      const findings = findingsOf(result);
      const severity = severityOf(result, findings);
      const effect = result.valid || severity !== 'error' ? 'none' : audit ? 'would_block' : 'blocked';
      return {
        outcome: result.valid ? 'passed' : 'violated',
        effect,
        severity,
        findings,
        vendor: result.vendor,
        result,
      };
    }
    checkMutationResult(result);
    const output = result.modified
      ? acceptMutation(result.payload, input, crossing, link.entry.allowRename ?? false)
      : input;
    if (output === input) return { outcome: 'unchanged', effect: 'none', findings: NO_FINDINGS, result };
    return { outcome: 'mutated', effect: audit ? 'would_change' : 'changed', findings: NO_FINDINGS, output, result };
  } catch (error) {
    return classifyError(error, subject);
  }
}

export function classifyError(error: unknown, subject: StepSubject): Verdict {
  if (error instanceof InterceptorFailure) return failed(error.cause, error.message, subject);
  // Only the class is kept: an exception's text often quotes the payload.
  const kind = error instanceof Error ? error.constructor.name : typeof error;
  return failed('error', `the handler threw (${kind})`, subject);
}

export function failed(cause: FailureCause, detail: string, { mode, failOpen }: StepSubject): Verdict {
  const effect: Effect = mode === 'audit' ? (failOpen ? 'none' : 'would_block') : failOpen ? 'failed_open' : 'blocked';
  return { outcome: 'failed', cause, effect, findings: NO_FINDINGS, detail };
}

export function skipped(cause: SkipCause): Verdict {
  return { outcome: 'skipped', cause, effect: 'none', findings: NO_FINDINGS };
}
