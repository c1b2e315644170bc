import { randomUUID } from 'node:crypto';
import { isoTime } from '../protocol/clock.js';
import { drive, type Eventually } from '../protocol/eventually.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import { Cancellation, type Call, type Caller, type Crossing, type Decision } from './crossing.js';
import { crossingRecord, decide, type Services } from './decide.js';
import type { PolicyOptions, SourceEntry } from './entry.js';
import type { Gauges, Observer, OperationEnd, OperationStart } from './observer.js';
import { incompatibleWith, warningsOf } from './policy-warnings.js';
import { Policy } from './policy.js';
import type { AuditSink, PolicyRecord, RefusalRecord, ReplyRecord } from './records.js';
import { Shadows } from './shadows.js';

export const SHADOW_GRACE_MS = 5000;
const REVISIONS_REMEMBERED = 16;

export interface EngineOptions extends PolicyOptions {
  observer: Observer;
  audit?: AuditSink;
  logger?: Logger;
  /** Milliseconds since the epoch, for what handlers are told. Replay passes the recorded time. */
  now?: () => number;
}

interface Tenure {
  readonly policy: Policy;
  readonly stopWatching: () => void;
  readonly revisions: Set<string>;
  holders: number;
  onRetired?: () => void;
}

/** Runs crossings through the current policy, and tells the observer and the audit sink. */
export class Engine {
  readonly observer: Observer;
  private readonly services: Services;
  private readonly logger: Logger;
  private readonly tenures = new WeakMap<Policy, Tenure>();
  private readonly stopGauges: () => void;
  private current: Tenure;
  private closing: Promise<void> | undefined;

  constructor({ observer, audit, logger = silentLogger, now = Date.now, ...options }: EngineOptions) {
    this.observer = observer;
    this.logger = logger;
    this.services = {
      audit,
      shadows: new Shadows(),
      timestamp: () => isoTime(now()),
      hold: ({ policy }) => this.hold(policy),
    };
    this.current = this.install(new Policy(options), 'start');
    this.stopGauges = observer.watch(() => this.gauges());
  }

  get policy(): Policy {
    return this.current.policy;
  }

  /** Opens an operation. The caller must `end` it once. */
  begin(start: OperationStart, subject: { method: string; name?: string; id?: string }, caller: Caller): Call {
    const { method, name, id = randomUUID() } = subject;
    const startedAt = this.services.timestamp();
    const operation = Object.freeze(name === undefined ? { id, method, startedAt } : { id, method, name, startedAt });
    this.current.holders += 1;
    const scope = this.observer.operation(start);
    return { operation, began: start.at, scope, caller, policy: this.policy, cancellation: new Cancellation() };
  }

  end(call: Call, end: OperationEnd): void {
    call.scope.end(end);
    this.release(call.policy);
  }

  decide(call: Call, crossing: Crossing): Eventually<Decision> {
    return drive(decide(this.services, call, crossing));
  }

  /** Records the response phase of a call whose reply never came. */
  noReply(call: Call, crossing: Pick<Crossing, 'event' | 'direction'>, reply: ReplyRecord): void {
    const commit = this.services.audit?.decision({
      crossing: crossingRecord(call, { ...crossing, phase: 'response' }, call.scope.traceparent),
      status: reply.kind === 'cancelled' ? 'cancelled' : 'success',
      startMs: performance.now() - call.began,
      durationMs: 0,
      steps: [],
      deferred: [],
      payload: undefined,
      reply,
    });
    // No message waits on this event, and the sink has counted its loss.
    commit?.catch(() => {});
  }

  /** Runs `work` with its audit events written as a group when it ends. It must only queue messages, not send them. */
  together(work: () => void): void {
    const { audit } = this.services;
    if (audit?.together) audit.together(work);
    else work();
  }

  refuse(record: RefusalRecord): void {
    this.observer.refusal(record);
    this.services.audit?.refusal(record);
  }

  /** Warns, once per revision, of interceptors that say they were not written for it. */
  noteRevision(revision: string): void {
    const { revisions, policy } = this.current;
    if (revisions.has(revision) || revisions.size >= REVISIONS_REMEMBERED || !/^\d{4}-\d\d-\d\d$/.test(revision))
      return;
    revisions.add(revision);
    for (const interceptor of incompatibleWith(policy, revision)) {
      this.logger.warn(
        { interceptor, revision },
        "this MCP revision is outside the interceptor's compat range; it still runs",
      );
    }
  }

  /** Switches new calls to another policy, or throws and changes nothing. Resolves when the old one is out of use. */
  reload(options: PolicyOptions): Promise<void> {
    const old = this.current;
    this.current = this.install(new Policy(options), 'reload');
    return new Promise((resolve) => {
      old.onRetired = resolve;
      this.release(old.policy);
    });
  }

  /** Lets audit-mode steps finish, within `graceMs`, and then closes the audit sink. */
  close(graceMs = SHADOW_GRACE_MS): Promise<void> {
    return (this.closing ??= this.services.shadows.drain(graceMs).then(() => {
      this.current.stopWatching();
      return this.services.audit?.close();
    }));
  }

  /** Stops reporting gauges. Separate from `close`, so that a last export can still read them. */
  unwatch(): void {
    this.stopGauges();
  }

  private install(policy: Policy, reason: PolicyRecord['reason']): Tenure {
    const warned = new Set<string>();
    const announce = (why: PolicyRecord['reason']): void => {
      const record = { policyHash: policy.hash, reason: why, interceptors: policy.describe() };
      this.observer.policy(record);
      this.services.audit?.policy(record);
      for (const warning of warningsOf(policy))
        if (!warned.has(warning) && warned.add(warning)) this.logger.warn({}, warning);
    };
    const stopWatching = policy.watch(() => policy === this.policy && announce('discovery'));
    const tenure = { policy, stopWatching, revisions: new Set<string>(), holders: 1 };
    this.tenures.set(policy, tenure);
    announce(reason);
    return tenure;
  }

  private hold(policy: Policy): () => void {
    const tenure = this.tenures.get(policy);
    if (tenure) tenure.holders += 1;
    return () => this.release(policy);
  }

  private release(policy: Policy): void {
    const tenure = this.tenures.get(policy);
    if (!tenure || --tenure.holders > 0) return;
    tenure.stopWatching();
    tenure.onRetired?.();
  }

  private gauges(): Gauges {
    const interceptors = this.policy.links.map((link) => ({
      name: link.name,
      circuitOpen: (link.entry as Partial<SourceEntry>).source?.circuitOpen ?? false,
      shadowQueue: this.services.shadows.depthOf(link),
    }));
    return { interceptors, audit: this.services.audit?.stats() };
  }
}

export function createEngine(options: EngineOptions): Engine {
  return new Engine(options);
}
