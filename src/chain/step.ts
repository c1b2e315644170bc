import type { Eventually } from '../protocol/eventually.js';
import type { HandlerOptions, Invocation, TraceCarrier } from '../protocol/interceptor.js';
import { classifyError, classifyResult, failed, skipped, type Verdict } from './classify.js';
import type { Call, Cancellation, Crossing } from './crossing.js';
import type { Link } from './link.js';
import type { ChainScope, StepScope } from './observer.js';
import type { StepRecord, StepSubject } from './records.js';
import { chainClock, Stopwatch, type WorkMeter } from './work-meter.js';

/** What the steps of one crossing share. */
export interface Stage {
  readonly call: Call;
  readonly crossing: Crossing;
  readonly scope: ChainScope;
  readonly meter: WorkMeter;
  readonly timestamp: string;
  /** More than one step may be running at a time. */
  readonly crowded: boolean;
}

/** A step that is about to run. */
export interface Turn {
  readonly link: Link;
  readonly subject: StepSubject;
  readonly payload: unknown;
}

export interface Bounds {
  /** The `chainClock()` reading at which the chain's time is up. */
  readonly deadline: number;
  readonly cancellation: Cancellation;
}

export const CHAIN_TIMED_OUT = 'the chain ran out of time';
const STEP_TIMED_OUT = 'the interceptor ran out of time';

/** Invokes one interceptor, times it and classifies it. Never throws or rejects. */
export function runStep(stage: Stage, turn: Turn, bounds: Bounds): Eventually<StepRecord> {
  const { link, subject, payload } = turn;
  const at = performance.now();
  if (bounds.cancellation.cause) return unstartedStep(stage, subject, skipped(bounds.cancellation.cause));
  const leftMs = bounds.deadline - chainClock(at);
  if (leftMs <= 0) return unstartedStep(stage, subject, failed('timeout', CHAIN_TIMED_OUT, subject));

  const scope = stage.scope.step(subject, at);
  const options = new StepOptions(scope, stage.crossing.request);
  const invocation = invocationOf(stage, turn, scope.spanId, leftMs);
  const watch = new Stopwatch(
    stage.meter,
    stage.crowded && !subject.remote && link.returnsPromises !== false,
    subject.mode === 'audit',
  );
  const finish = (verdict: Verdict, durationMs: number): StepRecord => {
    const record = recordOf(subject, verdict, at - stage.call.began, durationMs, scope.spanId, payload);
    scope.end(record);
    return record;
  };
  const judge = (result: unknown, durationMs: number): Verdict => {
    const verdict = classifyResult(result, link, subject, payload, stage.crossing);
    // Synchronous work cannot be interrupted, so it is judged afterwards. A late denial still stands.
    if (verdict.outcome === 'violated') return verdict;
    const countedMs = watch.countedMs(durationMs);
    if (countedMs > subject.timeoutMs) return failed('timeout', STEP_TIMED_OUT, subject);
    return countedMs > leftMs ? failed('timeout', CHAIN_TIMED_OUT, subject) : verdict;
  };

  let verdictOf: (durationMs: number) => Verdict;
  try {
    const result: unknown = scope.run(() => watch.run(() => link.interceptor.handler(invocation, options)));
    if (isThenable(result)) {
      link.returnsPromises = true;
      watch.suspend();
      return settle(result, { subject, watch, options, bounds, judge }).then(([verdict, durationMs]) =>
        finish(verdict, durationMs),
      );
    }
    link.returnsPromises ??= false;
    verdictOf = (durationMs) => judge(result, durationMs);
  } catch (error) {
    verdictOf = () => classifyError(error, subject);
  }
  const durationMs = watch.stop();
  const record = finish(verdictOf(durationMs), durationMs);
  watch.charge(durationMs);
  return record;
}

interface Running {
  subject: StepSubject;
  watch: Stopwatch;
  options: StepOptions;
  bounds: Bounds;
  judge: (result: unknown, durationMs: number) => Verdict;
}

/** Ends with the handler's answer, a timeout or a cancellation, whichever comes first. */
function settle(
  result: PromiseLike<unknown>,
  { subject, watch, options, bounds, judge }: Running,
): Promise<[Verdict, number]> {
  return new Promise((resolve) => {
    let timer: NodeJS.Timeout | undefined;
    let ended = false;
    const end = (verdictOf: (durationMs: number) => Verdict, abort?: DOMException): void => {
      if (ended) return;
      ended = true;
      clearTimeout(timer);
      stopListening();
      const durationMs = watch.stop();
      resolve([verdictOf(durationMs), durationMs]);
      if (abort) options.abort(abort);
    };
    const cancel = (): void =>
      end(() => skipped(bounds.cancellation.cause ?? 'cancelled'), new DOMException('Cancelled', 'AbortError'));
    const checkTime = (): void => {
      const [stepLeft, chainLeft] = [
        subject.timeoutMs - watch.countedMs(watch.elapsedMs()),
        bounds.deadline - chainClock(),
      ];
      if (stepLeft > 0 && chainLeft > 0) {
        timer = setTimeout(checkTime, Math.ceil(Math.min(stepLeft, chainLeft)));
        return;
      }
      // An answer that is already waiting in this turn of the loop goes first.
      setImmediate(() => {
        const detail = stepLeft > 0 ? CHAIN_TIMED_OUT : STEP_TIMED_OUT;
        end(
          () => failed('timeout', detail, subject),
          new DOMException('Interceptor execution timeout', 'TimeoutError'),
        );
      });
    };
    const stopListening = bounds.cancellation.listen(cancel);
    Promise.resolve(result).then(
      (value) => end((durationMs) => judge(value, durationMs)),
      (error: unknown) => end(() => classifyError(error, subject)),
    );
    if (bounds.cancellation.cause) cancel();
    else checkTime();
  });
}

export function unstartedStep({ call, scope }: Stage, subject: StepSubject, verdict: Verdict): StepRecord {
  const record = recordOf(subject, verdict, performance.now() - call.began, 0);
  scope.unstarted(record);
  return record;
}

function recordOf(
  subject: StepSubject,
  verdict: Verdict,
  startMs: number,
  durationMs: number,
  spanId?: string,
  input?: unknown,
): StepRecord {
  const { outcome, cause, effect, severity, findings, vendor, output, result, detail } = verdict;
  return {
    subject,
    outcome,
    cause,
    effect,
    severity,
    spanId,
    startMs,
    durationMs,
    findings,
    vendor,
    input,
    output,
    result,
    detail,
  };
}

function invocationOf(
  { call, crossing, timestamp }: Stage,
  { link, subject, payload }: Turn,
  spanId: string,
  leftMs: number,
): Invocation {
  const { event, phase } = crossing;
  const extra = crossing.config?.[link.name];
  const { traceId, baggage } = call.scope;
  const context: Invocation['context'] = { traceId, spanId, baggage, timestamp, operation: call.operation };
  const { sessionId, principal } = call.caller;
  if (sessionId !== undefined) context.sessionId = sessionId;
  if (principal) context.principal = principal;
  const config = extra ? Object.freeze({ ...link.config, ...extra }) : link.config;
  return {
    name: link.interceptor.name,
    event,
    phase,
    payload,
    config,
    timeoutMs: Math.ceil(Math.min(subject.timeoutMs, leftMs)),
    context,
  };
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === 'function';
}

/** Makes the signal and the carrier only for a handler that asks. */
class StepOptions implements HandlerOptions {
  #controller: AbortController | undefined;
  readonly #scope: StepScope;

  constructor(
    scope: StepScope,
    readonly request: unknown,
  ) {
    this.#scope = scope;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get trace(): TraceCarrier {
    return this.#scope.carrier;
  }

  abort(reason: DOMException): void {
    (this.#controller ??= new AbortController()).abort(reason);
  }
}
