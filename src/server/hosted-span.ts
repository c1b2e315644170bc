import { randomBytes } from 'node:crypto';
import {
  context,
  createTraceState,
  isSpanContextValid,
  propagation,
  SpanKind,
  SpanStatusCode,
  trace,
  type SpanContext,
} from '@opentelemetry/api';
import type { FailureCause } from '../protocol/errors.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import type { Interceptor, Phase, TraceCarrier } from '../protocol/interceptor.js';
import { isObject, member, stringMember, type JsonObject } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';

export type RunEnd =
  | { outcome: 'passed' | 'violated' | 'unchanged' | 'mutated'; severity?: string }
  | { outcome: 'failed'; cause: FailureCause }
  | { outcome: 'skipped'; cause: 'cancelled' };

export interface HostedSpan {
  /** Both are valid even when no SDK is registered. */
  traceId: string;
  spanId: string;
  baggage: Readonly<Record<string, string>>;
  carrier: TraceCarrier;
  run<T>(work: () => T): T;
  end(end: RunEnd): void;
}

interface RunStart {
  interceptor: Interceptor;
  event: string;
  phase: Phase;
  params: JsonObject;
  headers: TraceCarrier | undefined;
}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const MAX_BAGGAGE_LENGTH = 8192;

/** Opens the SERVER span of one hosted run. Its parent comes from `_meta`, else the headers, else `context`. */
export function startHostedSpan({ interceptor, event, phase, params, headers }: RunStart): HostedSpan {
  const parent = fromCarrier(params._meta) ?? fromCarrier(headers) ?? fromContext(params.context);
  const baggageHeader = (stringMember(params._meta, 'baggage') ?? headers?.baggage)?.slice(0, MAX_BAGGAGE_LENGTH);
  const baggage = baggageOf(member(params.context, 'baggage'), baggageHeader);
  const outer = parent ? trace.setSpanContext(context.active(), parent) : context.active();
  const attributes = {
    'mcp.method.name': 'interceptor/invoke',
    'sightline.interceptor.name': interceptor.name,
    'sightline.interceptor.type': interceptor.type,
    'sightline.interceptor.version': interceptor.version,
    // A wildcard hook accepts any text as an event.
    'sightline.event': SEP_EVENTS.has(event) || declares(interceptor, event) ? event : '_other',
    'sightline.phase': phase,
  };
  const span = trace
    .getTracer('mcp-sightline', VERSION)
    .startSpan(`interceptor/invoke ${interceptor.name}`, { kind: SpanKind.SERVER, attributes }, outer);
  const own = span.spanContext();
  const ids = isSpanContextValid(own) ? own : { ...own, traceId: randomId(16), spanId: randomId(8), traceFlags: 1 };
  const entries = Object.fromEntries(Object.entries(baggage).map(([key, value]) => [key, { value }]));
  const current = propagation.setBaggage(trace.setSpan(outer, span), propagation.createBaggage(entries));
  return {
    traceId: ids.traceId,
    spanId: ids.spanId,
    baggage,
    carrier: {
      traceparent: `00-${ids.traceId}-${ids.spanId}-0${ids.traceFlags & 1}`,
      ...(ids.traceState && { tracestate: ids.traceState.serialize() }),
      ...(baggageHeader && { baggage: baggageHeader }),
    },
    run: (work) => context.with(current, work),
    end(end) {
      for (const [key, value] of Object.entries(end)) span.setAttribute(`sightline.${key}`, value);
      if (end.outcome === 'failed')
        span.setAttribute('error.type', end.cause).setStatus({ code: SpanStatusCode.ERROR });
      span.end();
    },
  };
}

function declares({ hooks }: Interceptor, event: string): boolean {
  return hooks.some(({ events }) => events.includes(event));
}

function randomId(bytes: number): string {
  return randomBytes(bytes).toString('hex');
}

function fromCarrier(carrier: unknown): SpanContext | undefined {
  const [, traceId, spanId, flags = '0'] = TRACEPARENT.exec(stringMember(carrier, 'traceparent') ?? '') ?? [];
  const parent = remoteSpan(traceId, spanId, parseInt(flags, 16));
  const state = stringMember(carrier, 'tracestate');
  return parent && state ? { ...parent, traceState: createTraceState(state) } : parent;
}

function fromContext(given: unknown): SpanContext | undefined {
  // A caller may send a trace id alone; a parent that was never exported still keeps the run in that trace.
  const traceId = stringMember(given, 'traceId');
  return traceId === undefined ? undefined : remoteSpan(traceId, stringMember(given, 'spanId') ?? randomId(8), 1);
}

function remoteSpan(traceId = '', spanId = '', traceFlags: number): SpanContext | undefined {
  const parent = { traceId, spanId, traceFlags, isRemote: true };
  return isSpanContextValid(parent) ? parent : undefined;
}

function baggageOf(given: unknown, header = ''): Readonly<Record<string, string>> {
  const pairs = isObject(given) ? Object.entries(given) : header.split(',').flatMap(baggagePair);
  return Object.freeze(
    Object.fromEntries(pairs.filter((pair): pair is [string, string] => typeof pair[1] === 'string')),
  );
}

function baggagePair(text: string): [string, unknown][] {
  const [pair = ''] = text.split(';', 1);
  const equals = pair.indexOf('=');
  try {
    return equals > 0 ? [[pair.slice(0, equals).trim(), decodeURIComponent(pair.slice(equals + 1).trim())]] : [];
  } catch {
    return [];
  }
}
