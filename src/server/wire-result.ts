import type { Interceptor, Phase } from '../protocol/interceptor.js';
import { frozenJson, type JsonObject } from '../protocol/json.js';
import { checkMutationResult, checkValidationResult, findingsOf, severityOf } from '../protocol/results.js';
import type { OpenedPayload } from './payload.js';

export interface FinishedRun {
  interceptor: Interceptor;
  phase: Phase;
  durationMs: number;
  /** As it came. */
  payload: unknown;
  opened: OpenedPayload;
}

/** A handler's answer as we write it. Throws a `bad_result` failure when it is malformed. */
export function wireResult(value: unknown, run: FinishedRun, strictWire: boolean): JsonObject {
  const { interceptor, phase } = run;
  // The C# SDK needs `type` first, and the Go SDK a whole `durationMs`.
  const head = { type: interceptor.type, interceptor: interceptor.name, phase, durationMs: Math.round(run.durationMs) };
  const body = interceptor.type === 'mutation' ? mutation(value, run) : validation(value, interceptor.name, strictWire);
  // This throws on what JSON cannot carry, which would otherwise fail in the transport and leave the caller waiting.
  return frozenJson({ ...head, ...body, ...head }, { payload: run.payload }) as JsonObject;
}

function mutation(value: unknown, { payload, opened }: FinishedRun): JsonObject {
  checkMutationResult(value);
  return { ...value, payload: value.modified ? opened.wrap(value.payload) : payload };
}

function validation(value: unknown, name: string, strictWire: boolean): JsonObject {
  checkValidationResult(value);
  const { severity: _declared, messages: _raw, ...rest } = value;
  const findings = findingsOf(value);
  const severity = severityOf(value, findings);
  if (value.valid)
    return { ...rest, ...(severity && { severity }), ...(findings.length > 0 && { messages: findings }) };
  const messages = [...findings];
  // Some callers judge by the top-level severity and others by the messages, so both must tell the same story.
  if (severity && !messages.some((finding) => finding.severity === severity)) {
    messages.push({ message: `Rejected by ${name}`, severity });
  }
  const denial = { valid: false, severity, messages };
  // The Go SDK reads only the nested form, and allows a call that lacks it.
  return { ...rest, ...denial, ...(!strictWire && { validation: denial }) };
}
