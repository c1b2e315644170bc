// The proxy's own boundary and engine, with nobody on either side.
import { Boundary } from '../../boundary/boundary.js';
import { BoundaryContext, type TapVerdict } from '../../boundary/context.js';
import type { Caller } from '../../boundary/exchange.js';
import { otherSide, type Side } from '../../boundary/side.js';
import { createEngine, type Engine } from '../../chain/engine.js';
import type { PolicyOptions } from '../../chain/entry.js';
import type { Observer } from '../../chain/observer.js';
import type { AuditSink, StepRecord } from '../../chain/records.js';
import { BoundedMap } from '../../protocol/bounded-map.js';
import type { Operation } from '../../protocol/interceptor.js';
import type { Logger } from '../../protocol/logger.js';
import type { Limits } from '../../protocol/settings.js';
import type { Message } from '../../wire/message.js';

const MAX_SESSIONS = 10_000;
const MAX_OPEN_CALLS = 10_000;

export interface StageOptions extends PolicyOptions {
  observer: Observer;
  logger: Logger;
  role: Side;
  limits: Limits;
}

export interface Cue {
  time: number;
  from: Side;
  session: string;
  caller: Caller;
  message: Message;
}

export interface Performance {
  /** Absent if no chain could have seen the message, as with the answer to a request that is now blocked. */
  verdict?: TapVerdict;
  /** The call that it belongs to, if that is known. */
  operation?: Pick<Operation, 'method' | 'name'>;
  /** Audit-mode steps included. */
  steps: StepRecord[];
}

/** Plays one message at a time, to its end, so that no audit-mode step is shed and every run gives the same result. */
export class Stage {
  readonly engine: Engine;
  private readonly context: BoundaryContext;
  private readonly sessions = new BoundedMap<string, { boundary: Boundary; serverAsked: boolean; messages: number }>(
    MAX_SESSIONS,
  );
  private time = 0;
  private current: Performance = { steps: [] };
  private shadowsOwed = 0;
  private onShadowsDone?: () => void;

  constructor({ role, limits, ...options }: StageOptions) {
    this.engine = createEngine({ ...options, audit: this.sink(), now: () => this.time });
    this.context = new BoundaryContext({
      engine: this.engine,
      role,
      // Calls that the recording never answers stay open here, and must not crowd out the rest.
      limits: { ...limits, inFlight: Infinity },
      logger: options.logger,
      tap: () => (verdict) => void (this.current.verdict = verdict),
    });
  }

  async play(cue: Cue): Promise<Performance> {
    const { from, message, caller } = cue;
    const boundary = this.boundaryFor(cue);
    const answered = message.kind === 'response' ? boundary.exchanges.get(otherSide(from), message.id) : undefined;
    this.time = cue.time;
    this.current = { steps: [], operation: message.kind === 'response' ? answered?.call.operation : undefined };
    await boundary.receive(from, message, { caller, forward() {}, answer() {} });
    if (this.shadowsOwed > 0) await new Promise<void>((resolve) => (this.onShadowsDone = resolve));
    return this.current;
  }

  /** Frees the id of a request whose answer will not come. */
  abandon({ session, from, message }: Cue): void {
    const exchanges = this.sessions.get(session)?.boundary.exchanges;
    const exchange = message.kind === 'request' ? exchanges?.get(from, message.id) : undefined;
    if (exchange) exchanges?.lose(exchange);
  }

  private boundaryFor({ session: key, from, message }: Cue): Boundary {
    const session = this.sessions.get(key) ?? { boundary: new Boundary(this.context), serverAsked: false, messages: 0 };
    this.sessions.set(key, session);
    session.serverAsked ||= from === 'server' && message.kind === 'request';
    const { exchanges } = session.boundary;
    if (++session.messages % MAX_OPEN_CALLS === 0) {
      for (const side of ['client', 'server'] as const) {
        for (const exchange of exchanges.of(side).slice(0, -MAX_OPEN_CALLS)) exchanges.lose(exchange);
      }
    }
    // Over sessionless HTTP, the client's answer comes on another connection than the server's question.
    const stray = from === 'client' && message.kind === 'response' && !session.serverAsked;
    return stray ? new Boundary(this.context, true) : session.boundary;
  }

  private sink(): AuditSink {
    return {
      decision: ({ crossing, steps, deferred, payload }) => {
        if (payload === undefined) return;
        this.current.operation ??= crossing.operation;
        this.current.steps.push(...steps);
        if (deferred.length > 0) this.shadowsOwed++;
      },
      shadow: ({ steps }) => {
        this.current.steps.push(...steps);
        if (--this.shadowsOwed === 0) this.onShadowsDone?.();
      },
      refusal() {},
      policy() {},
      stats: () => ({ events: 0, shipped: 0, lost: 0, backlogBytes: 0, backlogAgeSeconds: 0 }),
      close: () => Promise.resolve(),
    };
  }
}
