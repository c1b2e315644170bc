import { SpanKind, SpanStatusCode, type Attributes, type Span } from '@opentelemetry/api';
import { createHash } from 'node:crypto';
import { performance } from 'node:perf_hooks';
import type {
  ChainScope,
  ChainStart,
  OperationEnd,
  OperationScope,
  OperationStart,
  UpstreamScope,
} from '../chain/observer.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import { CallTrace, parentIn, TraceNode } from './call-trace.js';
import { KEY } from './catalogue.js';
import { ObservedChain, type ChainOwner } from './chain-scope.js';
import { newTraceId } from './ids.js';
import type { Metrics } from './metrics.js';
import type { Recorder } from './recorder.js';

const CHAIN_SPAN_NAMES = { request: 'chain request', response: 'chain response' };

type Target = Pick<OperationStart, 'name' | 'transport'>;

const sessionDigests = new BoundedMap<string, string>(1024);

/** Whoever holds a session's id can act in it, so a span gets only enough to tell sessions apart. */
function sessionDigest(id: string): string {
  let digest = sessionDigests.get(id);
  if (digest === undefined)
    sessionDigests.set(id, (digest = createHash('sha256').update(id).digest('hex').slice(0, 16)));
  return digest;
}

export class ObservedOperation implements OperationScope, ChainOwner {
  readonly call: CallTrace;
  readonly metrics: Metrics;
  violated = false;
  /** The SERVER span. A library call has none, and stands at its caller's span instead. */
  #node: TraceNode | undefined;
  #ended = false;

  constructor(
    readonly recorder: Recorder,
    private readonly start: OperationStart,
  ) {
    this.metrics = recorder.metrics;
    const call = (this.call = new CallTrace(start, recorder.fault));
    if (start.kind === 'relay') {
      const options = { kind: SpanKind.SERVER, startTime: call.time(start.at), attributes: this.#identify(start) };
      this.#node = call.open(this.#spanName(start), options);
    } else if (call.parent) {
      this.#node = new TraceNode(call, call.parent);
    }
  }

  get traceId(): string {
    return this.#settledNode().ids.traceId;
  }

  get traceparent(): string {
    return this.#settledNode().traceparent;
  }

  get baggage(): Readonly<Record<string, string>> {
    return this.call.baggage.values;
  }

  chain(start: ChainStart): ChainScope {
    const node = this.#openChild(CHAIN_SPAN_NAMES[start.phase], SpanKind.INTERNAL, start.at);
    // An event outside the SEP's list is the caller's own text, and the method is its scrubbed form.
    return new ObservedChain(this, node, start, SEP_EVENTS.has(start.event) ? start.event : this.start.method);
  }

  upstream({ name = this.start.name, transport }: Target): UpstreamScope {
    const at = performance.now();
    const target = { name, transport };
    const node = this.#openChild(this.#spanName(target), SpanKind.CLIENT, at);
    let ended = false;
    return {
      carrier: node.carrier,
      end: (end) => {
        if (!ended) this.#finish(SpanKind.CLIENT, node.span, target, at, end);
        ended = true;
      },
    };
  }

  end(end: OperationEnd): void {
    if (this.start.kind !== 'relay' || this.#ended) return;
    this.#ended = true;
    this.#finish(SpanKind.SERVER, this.#node?.span, this.start, this.start.at, end);
  }

  /** A library call with no parent takes its trace from its first span, unless its id is needed before that. */
  #settledNode(): TraceNode {
    return (this.#node ??= new TraceNode(this.call, parentIn(newTraceId())!));
  }

  #openChild(name: string, kind: SpanKind, at: number): TraceNode {
    if (this.start.kind === 'relay') return this.#settledNode().child(name, kind, at);
    const node = this.call.open(name, { kind, startTime: this.call.time(at) }, this.#node?.ids);
    this.#node ??= node;
    return node;
  }

  #spanName({ name }: Target): string {
    return name === undefined ? this.start.method : `${this.start.method} ${name}`;
  }

  /** What a sampler may go by. */
  #identify({ name }: Target): Attributes {
    const { method } = this.start;
    if (method === 'tools/call') return { [KEY.method]: method, [KEY.tool]: name };
    return method === 'prompts/get' ? { [KEY.method]: method, [KEY.prompt]: name } : { [KEY.method]: method };
  }

  #finish(kind: SpanKind, span: Span | undefined, target: Target, at: number, end: OperationEnd): void {
    const now = performance.now();
    const { start, metrics } = this;
    const server = kind === SpanKind.SERVER;
    const code = end.code === undefined ? undefined : String(end.code);
    const errorType = code ?? end.errorType;
    try {
      const labels = metrics.operationLabels(start.method, target.name, errorType);
      (server ? metrics.serverDuration : metrics.clientDuration).series(...labels).record((now - at) / 1000);
      if (!span) return;
      if (!server) span.setAttributes(this.#identify(target));
      if (start.method === 'tools/call') span.setAttribute(KEY.operation, 'execute_tool');
      if (start.requestId !== undefined) span.setAttribute(KEY.requestId, start.requestId);
      if (start.sessionId !== undefined) span.setAttribute(KEY.sessionId, sessionDigest(start.sessionId));
      if (start.protocolVersion !== undefined) span.setAttribute(KEY.protocolVersion, start.protocolVersion);
      if (target.transport !== undefined) span.setAttribute(KEY.transport, target.transport);
      if (code !== undefined) span.setAttribute(KEY.statusCode, code);
      if (errorType !== undefined) {
        span.setAttribute(KEY.errorType, errorType);
        if (errorType !== 'cancelled' && !(server && this.violated)) span.setStatus({ code: SpanStatusCode.ERROR });
      }
      span.end(this.call.time(now));
    } catch (error) {
      this.recorder.fault(error);
    }
  }
}
