import { randomUUID } from 'node:crypto';
import type { InterceptorConfig, InvocationContext, Phase, Principal } from '../protocol/interceptor.js';
import { frozenJson, isObject, member, stringMember, type JsonObject } from '../protocol/json.js';

export interface InvokeParams {
  name: string;
  event: string;
  phase: Phase;
  payload: unknown;
  config: InterceptorConfig;
  timeoutMs: number | undefined;
}

/** The checked params of `interceptor/invoke`, or what is wrong with them. Null counts as absent. */
export function readInvokeParams({
  name,
  event,
  phase,
  payload,
  config,
  timeoutMs,
}: JsonObject): InvokeParams | string {
  if (typeof name !== 'string') return 'name must be a string';
  if (typeof event !== 'string' || event === '') return 'event must be a non-empty string';
  if (phase !== 'request' && phase !== 'response') return 'phase must be "request" or "response"';
  if (payload === undefined) return 'payload is required';
  if (config != null && !isObject(config)) return 'config must be an object';
  if (timeoutMs != null && (typeof timeoutMs !== 'number' || timeoutMs < 0)) {
    return 'timeoutMs must be a number of milliseconds';
  }
  try {
    // Go callers write "no timeout" as 0.
    return {
      name,
      event,
      phase,
      payload: frozenJson(payload ?? {}),
      config: config ?? {},
      timeoutMs: timeoutMs || undefined,
    };
  } catch {
    return 'payload is nested too deeply';
  }
}

type CallerContext = Omit<InvocationContext, 'traceId' | 'spanId' | 'baggage'>;

/**
 * Who and what a run is about. A trusted caller relays for others, so its word on the principal, session and time is
 * taken. An authenticated user is never trusted in that way, or one user could pose as another.
 */
export function callerContext(
  given: unknown,
  call: { event: string; subject: string | undefined; principal: Principal | undefined; trusted: boolean },
): CallerContext {
  const believed = call.trusted && call.principal?.type !== 'user' ? given : undefined;
  const timestamp = timeOf(believed, 'timestamp') ?? new Date().toISOString();
  const principal = principalOf(member(believed, 'principal')) ?? call.principal;
  const sessionId = stringMember(believed, 'sessionId');
  const operation = member(given, 'operation');
  const name = stringMember(operation, 'name') ?? call.subject;
  return {
    timestamp,
    operation: {
      id: stringMember(operation, 'id') ?? randomUUID(),
      method: stringMember(operation, 'method') ?? call.event,
      ...(name !== undefined && { name }),
      startedAt: timeOf(operation, 'startedAt') ?? timestamp,
    },
    ...(sessionId !== undefined && { sessionId }),
    ...(principal && { principal }),
  };
}

function timeOf(value: unknown, key: string): string | undefined {
  const text = stringMember(value, key);
  return text !== undefined && !Number.isNaN(Date.parse(text)) ? text : undefined;
}

function principalOf(value: unknown): Principal | undefined {
  if (!isObject(value)) return undefined;
  const { type, id, claims } = value;
  if (type !== 'user' && type !== 'service' && type !== 'anonymous') return undefined;
  return { type, ...(typeof id === 'string' && { id }), ...(isObject(claims) && { claims }) };
}
