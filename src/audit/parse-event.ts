import { isArray, isObject, type JsonObject } from '../protocol/json.js';
import type { AuditEvent, EventEnvelope, PrunedData } from './events.js';
import { EventType } from './format.js';

/** An event of any type, including one that a later release added. */
export type StoredEvent = EventEnvelope<string, JsonObject>;

const SEQUENCE = /^0{5}(?!0{15})\d{15}$/;

function whyNotJson(text: string): string {
  if (text === '[' || text.endsWith('},')) return 'part of a JSON array; events go one a line, with no commas between';
  if (text === '{' || /^"[^"]*": /.test(text)) return 'indented JSON; events go one a line, as they were stored';
  return text.startsWith('time,service,') ? 'CSV; only a jsonl export can be read back' : 'not JSON';
}

/** The event on a line, or why it is not one. Checks only what placing it in a stream needs. */
export function parseEvent(text: string): StoredEvent | string {
  let event: unknown;
  try {
    event = JSON.parse(text);
  } catch {
    return whyNotJson(text.trim());
  }
  const isEvent =
    isObject(event) &&
    typeof event.type === 'string' &&
    typeof event.source === 'string' &&
    event.source.length <= 256 &&
    typeof event.sequence === 'string' &&
    SEQUENCE.test(event.sequence) &&
    typeof event.time === 'string' &&
    typeof event.service === 'string' &&
    typeof (event.prevhash ?? '') === 'string' &&
    typeof (event.traceparent ?? '') === 'string' &&
    isObject(event.data);
  return isEvent ? (event as StoredEvent) : 'not a Sightline audit event';
}

function listsInterceptors(list: unknown, also?: (entry: JsonObject) => boolean): boolean {
  const fits = (entry: unknown): boolean =>
    isObject(entry) && typeof entry.interceptor === 'string' && (also?.(entry) ?? true);
  return isArray(list) && list.every(fits);
}

function isStep({ findings, patch }: JsonObject): boolean {
  return (
    isArray(findings) && findings.every(isObject) && (patch === undefined || (isArray(patch) && patch.every(isObject)))
  );
}

function fitsCrossing({ operation, event, steps }: JsonObject): boolean {
  const named = isObject(operation) && typeof operation.id === 'string' && typeof event === 'string';
  return named && listsInterceptors(steps, isStep);
}

const SHAPES = new Map<string, (data: JsonObject) => boolean>([
  [EventType.decision, (data) => fitsCrossing(data) && listsInterceptors(data.deferred)],
  [EventType.shadow, fitsCrossing],
  [EventType.refusal, (data) => typeof data.reason === 'string'],
  [EventType.policy, (data) => listsInterceptors(data.interceptors)],
  [EventType.stream, (data) => typeof data.kind === 'string'],
]);

/** Whether the objects and lists that its type promises are there, so that a consumer can walk them. */
export function hasItsShape(event: StoredEvent): boolean {
  return SHAPES.get(event.type)?.(event.data) ?? true;
}

export function isCrossing({ type }: StoredEvent): boolean {
  return type === EventType.decision || type === EventType.shadow;
}

/** For an event that has its shape. */
export function typed(event: StoredEvent): AuditEvent | undefined {
  return SHAPES.has(event.type) ? (event as unknown as AuditEvent) : undefined;
}

export function prunedIn({ type, data }: StoredEvent): PrunedData | undefined {
  const { kind, source, sequence, hash } = data;
  if (type !== EventType.stream || kind !== 'pruned') return undefined;
  const whole = typeof source === 'string' && typeof hash === 'string' && typeof sequence === 'string';
  return whole && SEQUENCE.test(sequence) ? { kind, source, sequence, hash } : undefined;
}
