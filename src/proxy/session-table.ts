import type { BoundaryContext } from '../boundary/context.js';
import { RpcCode } from '../protocol/errors.js';
import { refuseVisit, type Visit } from './visit.js';

const LONGEST_SWEEP_MS = 15_000;
/** Many clients never end their sessions, and should not lock others out for the whole idle time. */
const IDLE_WHEN_FULL_MS = 120_000;

export interface Held {
  /** Lets go of everything. The table has already forgotten it. */
  close(why: string): Promise<void>;
  /** Called now and then while it is in use. */
  keepAlive?(): void;
}

interface Slot<Session> {
  readonly session: Session;
  readonly owner: string | undefined;
  openVisits: number;
  lastUsed: number;
}

/** The sessions of an HTTP front: bounded in number, each bound to the principal that opened it, and ended when idle. */
export class SessionTable<Session extends Held> {
  private readonly slots = new Map<string, Slot<Session>>();
  private readonly closing = new Set<Promise<void>>();
  private readonly sweeper: NodeJS.Timeout;
  private reserved = 0;

  constructor(
    private readonly context: BoundaryContext,
    private readonly idleMs: number,
  ) {
    this.sweeper = setInterval(() => this.sweep(), Math.min(idleMs / 2, LONGEST_SWEEP_MS)).unref();
  }

  /** Whether there is room for one more. If not, the visit has been refused. */
  admits(visit: Visit): boolean {
    const code = RpcCode.internalError;
    const [stale] = this.isFull ? this.idleFor(IDLE_WHEN_FULL_MS) : [];
    if (stale !== undefined) this.end(stale, 'The session expired');
    if (this.context.draining)
      refuseVisit(this.context, visit, { status: 503, reason: 'session', detail: 'the proxy is shutting down', code });
    else if (!this.isFull) return true;
    else refuseVisit(this.context, visit, { status: 429, reason: 'limit', detail: 'limits.sessions', code });
    return false;
  }

  /** Holds a place for a session whose id is not known yet. Returns the way to give it back, once or more. */
  reserve(): () => void {
    let held = 1;
    this.reserved += held;
    return () => {
      this.reserved -= held;
      held = 0;
    };
  }

  add(id: string, session: Session, visit: Visit): void {
    this.slots.set(id, { session, owner: visit.principal?.id, openVisits: 0, lastUsed: 0 });
    this.use(id, visit);
  }

  has(id: string): boolean {
    return this.slots.has(id);
  }

  /** The session, if it is this caller's. It is in use until the visit's response closes. */
  use(id: string, { principal, reply }: Visit): Session | undefined {
    const slot = this.slots.get(id);
    if (!slot || slot.owner !== principal?.id) return undefined;
    slot.openVisits += 1;
    reply.onClose(() => {
      slot.openVisits -= 1;
      slot.lastUsed = performance.now();
    });
    return slot.session;
  }

  /** As `use`, but refuses the visit when there is none. Another's session looks the same as none. */
  require(id: string, visit: Visit): Session | undefined {
    const session = this.use(id, visit);
    if (!session)
      refuseVisit(this.context, visit, {
        status: 404,
        reason: 'session',
        detail: 'session not found',
        code: RpcCode.sessionNotFound,
      });
    return session;
  }

  /** Ends the session under `id`, unless `only` is given and is no longer the one there. */
  end(id: string, why: string, only?: Session): void {
    const session = this.slots.get(id)?.session;
    if (!session || (only && only !== session)) return;
    this.slots.delete(id);
    const closed = session.close(why);
    this.closing.add(closed);
    void closed.then(() => this.closing.delete(closed));
  }

  async close(): Promise<void> {
    clearInterval(this.sweeper);
    for (const id of this.slots.keys()) this.end(id, 'The proxy is shutting down');
    await Promise.all(this.closing);
  }

  private get isFull(): boolean {
    const { sessions } = this.context.limits;
    // A session that is closing may still have a child, so those are bounded too, but apart from the open ones.
    return this.slots.size + this.reserved >= sessions || this.closing.size >= Math.max(sessions, 64);
  }

  private sweep(): void {
    for (const { session, openVisits } of this.slots.values()) if (openVisits > 0) session.keepAlive?.();
    for (const id of this.idleFor(this.idleMs)) this.end(id, 'The session expired');
  }

  /** The longest idle first. */
  private idleFor(ms: number): string[] {
    const idle = [...this.slots].filter(
      ([, { openVisits, lastUsed }]) => openVisits === 0 && performance.now() - lastUsed > ms,
    );
    return idle.sort(([, a], [, b]) => a.lastUsed - b.lastUsed).map(([id]) => id);
  }
}
