import { InterceptorFailure } from '../protocol/errors.js';
import type { MutationResult, ValidationResult, VendorVerdict } from '../protocol/interceptor.js';
import { isObject, member, stringMember, type JsonObject } from '../protocol/json.js';
import { checkMutationResult, checkValidationResult, findingsOf, severityOf } from '../protocol/results.js';
import { withoutNulls } from './channel.js';

/** Reads a flat or nested verdict. Where the two disagree, the stricter wins. */
export function readValidation(value: unknown): ValidationResult {
  const { validation, vendor: _vendor, ...flat } = fieldsOf(value);
  const { valid, severity: _severity, messages: _messages, ...shared } = flat;
  const readings: JsonObject[] = [];
  if (valid !== undefined) readings.push(flat);
  if (validation !== undefined) {
    const nested = isObject(validation) ? withoutNulls(validation) : {};
    if (valid === undefined) readings.push({ ...flat, ...nested });
    // Details left outside complete a nested verdict, but cannot soften one that gives its own.
    if (valid !== undefined || nested.messages !== undefined) readings.push({ ...shared, ...nested });
  }
  const [strictest] = readings.sort((a, b) => strictness(b) - strictness(a));
  checkValidationResult(strictest);
  const vendor = vendorOf(value);
  return vendor ? { ...strictest, vendor } : strictest;
}

/** Reads a flat or nested mutation. Where the two disagree, the change wins. */
export function readMutation(value: unknown, unwrap: (payload: unknown) => unknown): MutationResult {
  const { mutation, ...flat } = fieldsOf(value);
  const nested = isObject(mutation) ? withoutNulls(mutation) : {};
  const { payload, ...result } = flat.modified === true ? { ...nested, ...flat } : { ...flat, ...nested };
  if (flat.valid === false || member(flat.validation, 'valid') === false) {
    throw new InterceptorFailure('bad_result', 'a mutator answered with a denial');
  }
  const bare = result.modified === true ? { ...result, payload: unwrap(payload) } : result;
  checkMutationResult(bare);
  return bare;
}

function fieldsOf(value: unknown): JsonObject {
  if (!isObject(value)) throw new InterceptorFailure('bad_result', 'the result is not an object');
  const { resultType = 'complete', _meta, ...fields } = withoutNulls(value);
  if (resultType !== 'complete') throw new InterceptorFailure('bad_result', 'the result is not complete');
  return fields;
}

/** A block, then a verdict that cannot be read, then a lesser violation, then a pass. */
function strictness(reading: JsonObject): number {
  if (reading.valid === true) return 0;
  if (reading.valid !== false) return 2;
  const denial = { ...reading, valid: false };
  return severityOf(denial, findingsOf(denial)) === 'error' ? 3 : 1;
}

function vendorOf(result: unknown): VendorVerdict | undefined {
  const [own, langguard] = [member(result, 'vendor'), member(result, 'langguard')];
  const vendor = withoutNulls({
    verdict: stringMember(langguard, 'verdict') ?? stringMember(own, 'verdict'),
    reference: stringMember(member(langguard, 'policy_escalation'), 'referenceId') ?? stringMember(own, 'reference'),
    revision: stringMember(langguard, 'bundle_revision') ?? stringMember(own, 'revision'),
  });
  return Object.keys(vendor).length > 0 ? vendor : undefined;
}
