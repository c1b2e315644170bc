import {
  context,
  isSpanContextValid,
  isValidTraceId,
  propagation,
  ROOT_CONTEXT,
  trace,
  TraceFlags,
  type Context,
  type HrTime,
  type Link,
  type Span,
  type SpanContext,
  type SpanKind,
  type SpanOptions,
  type Tracer,
  type TracerProvider,
} from '@opentelemetry/api';
import { performance } from 'node:perf_hooks';
import type { OperationStart } from '../chain/observer.js';
import type { TraceCarrier } from '../protocol/interceptor.js';
import { VERSION } from '../protocol/version.js';
import { SCOPE } from './catalogue.js';
import { newSpanId, newTraceId } from './ids.js';
import { LinkedContext } from './linked-context.js';
import { formatBaggage, formatTraceparent, NO_BAGGAGE, parseBaggage, parseParent, type ParsedBaggage } from './w3c.js';

const EMPTY = new LinkedContext(ROOT_CONTEXT);
const MAX_CLOCK_DRIFT_MS = 10;

let bound: { provider: TracerProvider; tracer: Tracer } | undefined;
let epochOffset = performance.timeOrigin;

function currentTracer(): Tracer {
  const provider = trace.getTracerProvider();
  if (bound?.provider !== provider) bound = { provider, tracer: provider.getTracer(SCOPE, VERSION) };
  return bound.tracer;
}

/** What turns a `performance.now()` reading into wall time. The two drift apart when a machine sleeps. */
function currentEpochOffset(): number {
  const offset = Date.now() - performance.now();
  if (Math.abs(offset - epochOffset) > MAX_CLOCK_DRIFT_MS) epochOffset = offset;
  return epochOffset;
}

/** A place in a trace. It always has an id, and has a span only when an SDK is recording it. */
export class TraceNode {
  #context: Context | undefined;

  constructor(
    private readonly call: CallTrace,
    readonly ids: SpanContext,
    readonly span?: Span,
  ) {}

  get traceparent(): string {
    return formatTraceparent(this.ids.traceId, this.ids.spanId, this.ids.traceFlags);
  }

  get carrier(): TraceCarrier {
    const carrier: TraceCarrier = { traceparent: this.traceparent };
    const tracestate = this.ids.traceState?.serialize();
    if (tracestate) carrier.tracestate = tracestate;
    if (this.call.baggage.header) carrier.baggage = this.call.baggage.header;
    return carrier;
  }

  get context(): Context {
    return (this.#context ??= trace.setSpan(this.call.base, this.span ?? trace.wrapSpanContext(this.ids)));
  }

  /** Under a parent that is not recorded, the SDK is not asked. */
  child(name: string, kind: SpanKind, at: number): TraceNode {
    const { call } = this;
    const span = this.span && call.startSpan(name, { kind, startTime: call.time(at) }, this.context);
    if (span?.isRecording()) return new TraceNode(call, span.spanContext(), span);
    const { traceId, traceFlags, traceState } = this.ids;
    return new TraceNode(call, { traceId, spanId: newSpanId(), traceFlags, traceState });
  }
}

/** One operation's part of a trace: where it came from, what it carries and its clock. */
export class CallTrace {
  readonly baggage: ParsedBaggage;
  readonly parent: SpanContext | undefined;
  /** Holds the baggage. */
  readonly base: Context;
  readonly #links: Link[] | undefined;
  readonly #epochOffset = currentEpochOffset();

  constructor(
    start: OperationStart,
    private readonly onFault: (error: unknown) => void,
  ) {
    const fromMeta = parseParent(start.meta);
    const fromHeaders = parseParent(start.headers);
    if (fromMeta && fromHeaders && (fromMeta.spanId !== fromHeaders.spanId || fromMeta.traceId !== fromHeaders.traceId))
      this.#links = [{ context: fromHeaders }];

    const active = start.inProcess || start.kind === 'inline' ? context.active() : undefined;
    this.parent = fromMeta ?? fromHeaders ?? activeParent(active) ?? parentIn(start.traceId);

    const base = active ? new LinkedContext(active) : EMPTY;
    const carried = parseBaggage(start.meta?.baggage) ?? parseBaggage(start.headers?.baggage);
    this.baggage = carried ?? activeBaggage(active) ?? NO_BAGGAGE;
    this.base = carried ? withBaggage(base, carried) : base;
  }

  time(at: number): HrTime {
    const milliseconds = this.#epochOffset + at;
    const seconds = Math.floor(milliseconds / 1000);
    return [seconds, Math.floor((milliseconds - seconds * 1000) * 1e6)];
  }

  /** Opens a span directly under `parent`, and lets the sampler decide. */
  open(name: string, options: SpanOptions, parent = this.parent): TraceNode {
    options.links = this.#links;
    const span = this.startSpan(name, options, parent ? trace.setSpanContext(this.base, parent) : this.base);
    const ids = span?.spanContext();
    if (ids && span?.isRecording()) return new TraceNode(this, ids, span);
    // With no SDK the ids are zeros or the parent's own, and nobody has decided anything about sampling.
    const decided = ids && ids.spanId !== parent?.spanId && isSpanContextValid(ids) ? ids : undefined;
    return new TraceNode(this, {
      traceId: parent?.traceId ?? decided?.traceId ?? newTraceId(),
      spanId: decided?.spanId ?? newSpanId(),
      traceFlags: parent?.traceFlags ?? decided?.traceFlags ?? TraceFlags.SAMPLED,
      traceState: decided?.traceState ?? parent?.traceState,
    });
  }

  startSpan(name: string, options: SpanOptions, parent: Context): Span | undefined {
    try {
      return currentTracer().startSpan(name, options, parent);
    } catch (error) {
      this.onFault(error);
      return undefined;
    }
  }
}

/** The API can only continue a trace under a parent, so this makes one up. */
export function parentIn(traceId: string | undefined): SpanContext | undefined {
  if (typeof traceId !== 'string' || !isValidTraceId(traceId)) return undefined;
  return { traceId: traceId.toLowerCase(), spanId: newSpanId(), traceFlags: TraceFlags.SAMPLED, isRemote: true };
}

function activeParent(active: Context | undefined): SpanContext | undefined {
  const ids = active && trace.getSpanContext(active);
  return ids && isSpanContextValid(ids) ? ids : undefined;
}

function activeBaggage(active: Context | undefined): ParsedBaggage | undefined {
  const entries = active && propagation.getBaggage(active)?.getAllEntries();
  return entries && parseBaggage(formatBaggage(entries.map(([key, { value }]) => [key, value])));
}

function withBaggage(base: Context, { values }: ParsedBaggage): Context {
  const entries = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, { value }]));
  return propagation.setBaggage(base, propagation.createBaggage(entries));
}
