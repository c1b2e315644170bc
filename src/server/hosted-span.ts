import {
  context,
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
import { newSpanId, newTraceId } from '../telemetry/ids.js';
import { formatTraceparent, NO_BAGGAGE, parseBaggage, parseParent } from '../telemetry/w3c.js';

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

/** Opens the SERVER span of one hosted run. Its parent comes from `_meta`, else the headers, else `context`. */
export function startHostedSpan({ interceptor, event, phase, params, headers }: RunStart): HostedSpan {
  const meta = isObject(params._meta) ? (params._meta as TraceCarrier) : undefined;
  const parent = parseParent(meta) ?? parseParent(headers) ?? fromContext(params.context);
  const carried = parseBaggage(meta?.baggage) ?? parseBaggage(headers?.baggage) ?? NO_BAGGAGE;
  const baggage = textsOf(member(params.context, 'baggage')) ?? carried.values;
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
  const ids = isSpanContextValid(own) ? own : { ...own, traceId: newTraceId(), spanId: newSpanId(), traceFlags: 1 };
  const entries = Object.fromEntries(Object.entries(baggage).map(([key, value]) => [key, { value }]));
  const current = propagation.setBaggage(trace.setSpan(outer, span), propagation.createBaggage(entries));
  return {
    traceId: ids.traceId,
    spanId: ids.spanId,
    baggage,
    carrier: {
      traceparent: formatTraceparent(ids.traceId, ids.spanId, ids.traceFlags),
      ...(ids.traceState && { tracestate: ids.traceState.serialize() }),
      ...(carried.header && { baggage: carried.header }),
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

function fromContext(given: unknown): SpanContext | undefined {
  const traceId = stringMember(given, 'traceId');
  if (traceId === undefined) return undefined;
  // A caller may send a trace id alone; a parent that was never exported still keeps the run in that trace.
  const parent = { traceId, spanId: stringMember(given, 'spanId') ?? newSpanId(), traceFlags: 1, isRemote: true };
  return isSpanContextValid(parent) ? parent : undefined;
}

/** The members of an object that are text. */
function textsOf(given: unknown): Readonly<Record<string, string>> | undefined {
  if (!isObject(given)) return undefined;
  const texts = Object.entries(given).filter((pair): pair is [string, string] => typeof pair[1] === 'string');
  return Object.freeze(Object.fromEntries(texts));
}
