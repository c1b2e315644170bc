import type { Phase } from '../protocol/interceptor.js';
import type { JsonObject } from '../protocol/json.js';
import { subjectOf } from '../protocol/mcp.js';
import { isWrapped } from '../protocol/wrapped-payload.js';

export interface OpenedPayload {
  /** What a handler sees: params, a result, or `{ error }`. */
  bare: unknown;
  /** The tool, prompt or resource, when the payload shows the request. */
  subject: string | undefined;
  /** Puts a changed payload back into the shape in which this one came. */
  wrap(changed: unknown): unknown;
}

/** Reads a payload that came bare, as an envelope or as a whole exchange. */
export function openPayload(payload: unknown, event: string, phase: Phase): OpenedPayload {
  if (!isWrapped(payload, event)) {
    return { bare: payload, subject: phase === 'request' ? subjectOf(payload) : undefined, wrap: (changed) => changed };
  }
  const subject = subjectOf(payload.params);
  if (phase === 'response' && payload.result == null && payload.error != null) {
    const { error, ...rest } = payload;
    return { bare: Object.freeze({ error }), subject, wrap: (changed) => ({ ...rest, ...(changed as JsonObject) }) };
  }
  const key = phase === 'response' && payload.result != null ? 'result' : 'params';
  return { bare: payload[key] ?? Object.freeze({}), subject, wrap: (changed) => ({ ...payload, [key]: changed }) };
}
