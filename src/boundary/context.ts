import type { Engine } from '../chain/engine.js';
import type { RefusalRecord } from '../chain/records.js';
import type { Principal, TraceCarrier } from '../protocol/interceptor.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import { DEFAULT_LIMITS, type Limits } from '../protocol/settings.js';
import type { RpcError } from '../wire/replies.js';
import type { Caller, Side } from './route.js';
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

/** What all the sessions of one proxy share. */
export class BoundaryContext {
  readonly engine: Engine;
  readonly role: Side;
  readonly limits: Limits;
  readonly logger: Logger;
  readonly tasks: TaskOrigins;
  readonly tools: ToolCatalog;
  /** Set at shutdown: new calls are refused, and answers still flow. */
  draining = false;
  private inFlight = 0;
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
    return this.inFlight >= this.limits.inFlight;
  }

  enter(): void {
    this.inFlight += 1;
  }

  leave(): void {
    if (--this.inFlight > 0 || this.idleWaiters.length === 0) return;
    for (const resolve of this.idleWaiters.splice(0)) resolve();
  }

  /** Resolves when no call is in flight. */
  idle(): Promise<void> {
    return new Promise((resolve) => (this.inFlight === 0 ? resolve() : this.idleWaiters.push(resolve)));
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
