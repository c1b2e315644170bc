import { InterceptorFailure } from '../protocol/errors.js';
import { frozenJson, isObject, member, type JsonObject } from '../protocol/json.js';
import { RESERVED_META } from '../protocol/mcp.js';
import type { Crossing } from './crossing.js';

const PROTOCOL_KEYS = ['requestState', 'taskId', 'resultType', 'progressToken'];
const MCP_EVENT =
  /^(?:tools|prompts|resources|sampling|elicitation|roots|tasks|notifications|completion|logging|subscriptions|server)\/|^(?:initialize|ping)$/;

/** A mutator's output as frozen JSON that shares what it left alone, with the protocol's own fields put back. */
export function acceptMutation(output: unknown, input: unknown, crossing: Crossing, allowRename: boolean): unknown {
  const accepted = asJson(output, input);
  const isMcp = crossing.received !== undefined || MCP_EVENT.test(crossing.event);
  if (accepted === input || !isMcp || !isObject(input)) return accepted;
  if (!isObject(accepted)) throw new InterceptorFailure('bad_result', 'the mutated payload is not an object');
  if (!allowRename && isRenamed(input, accepted, crossing)) {
    throw new InterceptorFailure('bad_result', 'the mutator changed a name or URI, and its entry lacks allowRename');
  }
  const restored = restoreKeys(accepted, input, PROTOCOL_KEYS);
  const meta = restoreMeta(accepted._meta, input._meta);
  const taskId = member(input.task, 'taskId');
  const task = taskId === undefined ? accepted.task : { ...(isObject(accepted.task) ? accepted.task : {}), taskId };
  return frozenJson({ ...restored, _meta: meta, task }, input);
}

export function isRenamed(before: unknown, after: unknown, { phase, event }: Crossing): boolean {
  if (phase !== 'request' || !/^(?:tools|prompts|resources)\//.test(event)) return false;
  return member(before, 'name') !== member(after, 'name') || member(before, 'uri') !== member(after, 'uri');
}

function asJson(output: unknown, input: unknown): unknown {
  try {
    const value = frozenJson(output, input);
    if (value !== undefined) return value;
  } catch {
    // Reported below, without the text of an error that may quote the payload.
  }
  throw new InterceptorFailure('bad_result', 'the mutated payload is not JSON');
}

function restoreKeys(target: JsonObject, original: JsonObject, keys: readonly string[]): JsonObject {
  const restored: Record<string, unknown> = { ...target };
  for (const key of keys) restored[key] = original[key];
  return restored;
}

function restoreMeta(mutated: unknown, original: unknown): unknown {
  if (mutated === original) return original;
  const [after, before] = [isObject(mutated) ? mutated : {}, isObject(original) ? original : {}];
  const reserved = [...Object.keys(after), ...Object.keys(before)].filter((key) => RESERVED_META.test(key));
  return reserved.length === 0 ? mutated : restoreKeys(after, before, reserved);
}
