import { allOf, wait, type Steps } from '../protocol/eventually.js';
import type { Call, Crossing, Decision } from './crossing.js';
import type { ChainScope } from './observer.js';
import { planOf, type Plan } from './plan.js';
import type { AuditSink, CrossingRecord, DecisionRecord, DecisionStatus, StepRecord } from './records.js';
import { isSelected, subjectFor } from './selection.js';
import { Sequence } from './sequence.js';
import { awaitDiscovery, type Shadows } from './shadows.js';
import { CHAIN_TIMED_OUT, type Stage } from './step.js';
import { chainClock, WorkMeter } from './work-meter.js';

export interface Services {
  readonly audit: AuditSink | undefined;
  readonly shadows: Shadows;
  timestamp(): string;
  /** Keeps the call's policy in use until the returned function is called. */
  hold(call: Call): () => void;
}

/** Decides one crossing and records it. Never throws. */
export function* decide(services: Services, call: Call, crossing: Crossing): Steps<Decision> {
  const at = performance.now();
  const chainTimeoutMs = crossing.timeoutMs ?? call.policy.timeoutMs;
  const bounds = { deadline: chainClock(at) + chainTimeoutMs, cancellation: call.cancellation };
  let plan = planFor(call, crossing);
  if (plan.links.some((link) => link.standIn)) {
    yield* wait(discoveriesFor(plan, call, crossing, chainTimeoutMs));
    plan = planFor(call, crossing);
  }

  const { label: event, phase, direction } = crossing;
  const watched = plan.links.some((link) => isSelected(link, crossing, call.caller, crossing.payload));
  const scope = watched ? call.scope.chain({ event, phase, direction, at }) : unwatched(call);
  const timestamp = crossing.timestamp ?? services.timestamp();
  const stage: Stage = { call, crossing, scope, meter: new WorkMeter(), timestamp, crowded: plan.links.length > 1 };
  const sequence = new Sequence(stage, bounds);
  if (watched) yield* sequence.run(plan);

  const { steps, deferred, blocker, payload } = sequence;
  let record: DecisionRecord = {
    crossing: crossingRecord(call, crossing, scope.traceparent),
    status: call.cancellation.cause ? 'cancelled' : statusOf(blocker),
    startMs: at - call.began,
    durationMs: performance.now() - at,
    steps,
    deferred,
    payload: crossing.payload,
    received: crossing.received,
    reply: crossing.reply,
  };
  const commit = services.audit?.decision(record);
  try {
    if (commit) yield* wait(commit);
  } catch {
    if (record.status === 'success') record = { ...record, status: 'audit_failed' };
  }
  scope.end(record);
  if (deferred.length > 0) yield* settleDeferred(services, stage, sequence, record.crossing);

  const timeoutMs = blocker?.detail === CHAIN_TIMED_OUT ? chainTimeoutMs : blocker?.subject.timeoutMs;
  const everyStep = crossing.awaitAudit ? yield* wait(allOf(sequence.everyStep)) : undefined;
  return { record, payload, blocker, timeoutMs, everyStep };
}

function* settleDeferred(services: Services, stage: Stage, sequence: Sequence, crossing: CrossingRecord): Steps<void> {
  const known = yield* wait(allOf(sequence.shadowed));
  const release = services.hold(stage.call);
  services.shadows.submit(stage, sequence.queued, known, (steps) => {
    services.audit?.shadow({ crossing, steps });
    release();
  });
}

export function crossingRecord(
  { operation, caller: { principal, sessionId }, policy, scope: { baggage } }: Call,
  { event, phase, direction }: Pick<Crossing, 'event' | 'phase' | 'direction'>,
  traceparent: string,
): CrossingRecord {
  return { operation, event, phase, direction, principal, sessionId, policyHash: policy.hash, traceparent, baggage };
}

function planFor({ policy }: Call, { event, phase, partial, only }: Crossing): Plan {
  const plan = policy.plan(event, phase);
  if (!partial && !only) return plan;
  return planOf(
    plan.links.filter((link) => (!partial || link.allReplies) && (!only || only.includes(link.name))),
    phase,
  );
}

/** Waits for the first discovery of each source that could block this crossing. */
function discoveriesFor(
  { links }: Plan,
  call: Call,
  crossing: Crossing,
  chainTimeoutMs: number,
): Promise<unknown> | undefined {
  const waits = links.flatMap((link) => {
    const discovery = link.standIn?.discovery();
    const { mode, timeoutMs } = subjectFor(link, call.caller);
    const awaited =
      (mode === 'active' || crossing.awaitAudit) && isSelected(link, crossing, call.caller, crossing.payload);
    return discovery && awaited
      ? [awaitDiscovery(discovery, Math.min(timeoutMs, chainTimeoutMs), call.cancellation)]
      : [];
  });
  return waits.length > 0 ? Promise.all(waits) : undefined;
}

function statusOf(blocker: StepRecord | undefined): DecisionStatus {
  if (!blocker) return 'success';
  if (blocker.cause === 'timeout') return 'timeout';
  return blocker.subject.type === 'mutation' ? 'mutation_failed' : 'validation_failed';
}

/** A phase with no interceptor has no span. */
function unwatched({ scope }: Call): ChainScope {
  const step = (): never => {
    throw new Error('a phase with no interceptor has no step');
  };
  return { traceparent: scope.traceparent, step, unstarted: step, end: () => {} };
}
