import type { Engine } from '../chain/engine.js';
import type { RefusalRecord } from '../chain/records.js';
import type { Principal, TraceCarrier } from '../protocol/interceptor.js';
import { within } from '../protocol/eventually.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import { DEFAULT_LIMITS, type Limits } from '../protocol/settings.js';
import type { RpcError } from '../wire/replies.js';
import type { Caller } from './exchange.js';
import type { Side } from './side.js';
import { TaskOrigins } from './task-origins.js';
import { ToolCatalog } from './tool-catalog.js';

export type TapVerdict = { forwarded: string } | { blocked: true; by?: string };

/** Sees each well-formed message before any chain, and is then told what became of it. */
export type Tap = (message: {
  from: Side;
  session: string;
  caller: Caller;
  text: string;
}) => (verdict: TapVerdict) => void;

/** Answers the interceptor methods in the proxy itself. */
export interface LocalMethods {
  readonly capability: () => unknown;
  handles(method: string): boolean;
  call(
    method: string,
    params: unknown,
    options: { signal: AbortSignal; principal?: Principal; headers?: TraceCarrier },
  ): Promise<{ result: unknown } | { error: RpcError }>;
}

export interface BoundaryOptions {
  engine: Engine;
  /** The side that we guard. Its messages are `sending`. Default: client. */
  role?: Side;
  onBlock?: 'error' | 'tool-result';
  limits?: Limits;
  logger?: Logger;
  transports?: Partial<Record<Side, 'pipe' | 'tcp'>>;
  /** The side that lives in this process, whose active span is the parent of its requests. */
  inProcess?: Side;
  tap?: Tap;
  local?: LocalMethods;
  /** Called when a mutation changed the `structuredContent` of a tool that has an `outputSchema`. */
  onOutputChanged?: (change: { tool: string; schema: unknown; before: unknown; after: unknown }) => void;
}

interface InFlight {
  readonly method: string;
  fail(why: string): void;
}

/** What all the sessions of one proxy share. */
export class BoundaryContext {
  readonly engine: Engine;
  readonly role: Side;
  readonly limits: Limits;
  readonly logger: Logger;
  readonly tasks: TaskOrigins;
  readonly tools: ToolCatalog;
  draining = false;
  private readonly inFlight = new Set<InFlight>();
  private idleWaiters: (() => void)[] = [];

  constructor(readonly options: BoundaryOptions) {
    this.engine = options.engine;
    this.role = options.role ?? 'client';
    this.limits = options.limits ?? DEFAULT_LIMITS;
    this.logger = options.logger ?? silentLogger;
    this.tasks = new TaskOrigins(() => this.evicted('tasks'));
    this.tools = new ToolCatalog(() => this.evicted('tools'));
  }

  get isFull(): boolean {
    return this.inFlight.size >= this.limits.inFlight;
  }

  enter(call: InFlight): void {
    this.inFlight.add(call);
  }

  leave(call: InFlight): void {
    this.inFlight.delete(call);
    if (this.inFlight.size > 0 || this.idleWaiters.length === 0) return;
    for (const resolve of this.idleWaiters.splice(0)) resolve();
  }

  /** Refuses new calls, gives those in flight `graceMs` to finish, and fails the rest. */
  async drain(graceMs: number): Promise<void> {
    const why = 'The proxy is shutting down';
    this.draining = true;
    for (const call of this.inFlight) if (call.method === 'subscriptions/listen') call.fail(why);
    if (this.inFlight.size > 0) await within(graceMs, new Promise<void>((resolve) => this.idleWaiters.push(resolve)));
    for (const call of this.inFlight) call.fail(why);
  }

  refuse(record: Omit<RefusalRecord, 'principal' | 'sessionId'>, { principal, sessionId }: Caller = {}): void {
    this.engine.refuse({ ...record, principal, sessionId });
  }

  evicted(table: string): void {
    this.engine.observer.count({ kind: 'evicted', table });
  }

  dropped(reason: string): void {
    this.engine.observer.count({ kind: 'dropped', reason });
  }
}
