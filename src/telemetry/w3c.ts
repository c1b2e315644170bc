// W3C trace context and baggage, read from untrusted text. Junk is ignored, and what is kept is safe in a header.
import { createTraceState, isValidSpanId, isValidTraceId, type SpanContext } from '@opentelemetry/api';
import type { TraceCarrier } from '../protocol/interceptor.js';

const TRACEPARENT = /^(?!ff)([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-[!-~]*)?$/;
const BAGGAGE_MEMBER = /^([\w!#$%&'*+.^`|~-]+)[ \t]*=[ \t]*([!#-+\--:<-[\]-~]*)(?:[ \t]*;[\t -~]*)?$/;
const MAX_TRACEPARENT_LENGTH = 256;
const MAX_BAGGAGE_LENGTH = 8192;
const MAX_BAGGAGE_MEMBERS = 180;

export interface ParsedBaggage {
  readonly values: Readonly<Record<string, string>>;
  /** The members that were kept, as they were written. */
  readonly header?: string;
}

export const NO_BAGGAGE: ParsedBaggage = { values: Object.freeze({}) };

export function parseParent(carrier: TraceCarrier | undefined): SpanContext | undefined {
  const text: unknown = carrier?.traceparent;
  if (typeof text !== 'string' || text.length > MAX_TRACEPARENT_LENGTH) return undefined;
  const [, version, traceId = '', spanId = '', flags = '', more] = TRACEPARENT.exec(text.trim()) ?? [];
  if (!isValidTraceId(traceId) || !isValidSpanId(spanId) || (version === '00' && more)) return undefined;
  const state: unknown = carrier?.tracestate;
  const traceState = typeof state === 'string' ? createTraceState(state) : undefined;
  return { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true, traceState };
}

export function formatTraceparent(traceId: string, spanId: string, flags: number): string {
  // Only the "sampled" and "random trace id" flags are defined.
  return `00-${traceId}-${spanId}-0${flags & 3}`;
}

export function parseBaggage(text: unknown): ParsedBaggage | undefined {
  if (typeof text !== 'string') return undefined;
  const whole = text.length > MAX_BAGGAGE_LENGTH ? Math.max(0, text.lastIndexOf(',', MAX_BAGGAGE_LENGTH)) : text.length;
  const entries: [string, string][] = [];
  const kept: string[] = [];
  for (const member of text.slice(0, whole).split(',', MAX_BAGGAGE_MEMBERS)) {
    const [written, key, value] = BAGGAGE_MEMBER.exec(member.trim()) ?? [];
    if (written === undefined || key === undefined || value === undefined) continue;
    entries.push([key, decode(value)]);
    kept.push(written);
  }
  return kept.length === 0 ? undefined : { values: Object.freeze(Object.fromEntries(entries)), header: kept.join(',') };
}

export function formatBaggage(entries: readonly (readonly [string, string])[]): string {
  // The round trip replaces lone surrogates, which cannot be percent-encoded.
  return entries.map(([key, value]) => `${key}=${encodeURIComponent(Buffer.from(value).toString())}`).join(',');
}

function decode(value: string): string {
  return value.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}
