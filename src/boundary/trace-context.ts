import type { TraceCarrier } from '../protocol/interceptor.js';
import { isObject, member, stringMember } from '../protocol/json.js';
import { memberStart, skipSpace } from '../wire/scan.js';
import { insertMember, spliceValue } from '../wire/splice.js';

/** Reads `_meta`, or HTTP headers. */
export function carrierOf(source: unknown): TraceCarrier | undefined {
  if (!isObject(source) || (source.traceparent === undefined && source.baggage === undefined)) return undefined;
  return {
    traceparent: stringMember(source, 'traceparent'),
    tracestate: stringMember(source, 'tracestate'),
    baggage: stringMember(source, 'baggage'),
  };
}

/** A request's text with our span as its parent in `params._meta`. The caller's own tracestate and baggage stay. */
export function withTraceContext(text: string, params: unknown, carrier: TraceCarrier): string {
  const meta = member(params, '_meta');
  if (meta === undefined) {
    const start = memberStart(text, skipSpace(text, 0), 'params');
    const metaText = JSON.stringify(carrier);
    return text[start] === '{'
      ? insertMember(text, start, `"_meta":${metaText}`)
      : spliceValue(text, ['params', '_meta'], metaText);
  }
  let spliced = text;
  for (const key of ['traceparent', 'tracestate', 'baggage'] as const) {
    if (carrier[key] === undefined || (key !== 'traceparent' && member(meta, key) !== undefined)) continue;
    spliced = spliceValue(spliced, ['params', '_meta', key], JSON.stringify(carrier[key]));
  }
  return spliced;
}
