import { labelOf } from '../boundary/label.js';
import { carrierOf } from '../boundary/trace-context.js';
import { createEngine, type Engine } from '../chain/engine.js';
import type { ChainEntry, PolicyOptions } from '../chain/entry.js';
import { executionResultOf, type ChainExecutionResult } from '../chain/execution-result.js';
import { checkTimeout } from '../chain/link.js';
import type { AuditSink } from '../chain/records.js';
import { checkConfig } from '../protocol/config-schema.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import type { Direction, InterceptorConfig, Operation, Phase, Principal } from '../protocol/interceptor.js';
import { frozenJson, member } from '../protocol/json.js';
import type { Logger } from '../protocol/logger.js';
import { subjectOf } from '../protocol/mcp.js';
import { createObserver } from '../telemetry/observer.js';
import { formatBaggage } from '../telemetry/w3c.js';

export interface ChainOptions extends PolicyOptions {
  /** From `openAudit`. `close` closes it. */
  audit?: AuditSink;
  /** A pino logger, or one like it. Default: nothing is logged. */
  logger?: Logger;
}

export interface ExecutionContext {
  principal?: Principal;
  sessionId?: string;
  /** Used when no span is active and the payload's `_meta` has no `traceparent`. */
  traceId?: string;
  baggage?: Readonly<Record<string, string>>;
  timestamp?: string;
  /** Pass the same `id` for both phases of a call, and the tool's `name` for its response. */
  operation?: Partial<Pick<Operation, 'id' | 'name'>>;
}

/** The SEP's `ChainExecutionParams`, plus `direction` and `signal`. */
export interface ChainExecutionParams {
  event: string;
  phase: Phase;
  /** Any JSON value. It is copied, never changed. */
  payload: unknown;
  /** Default: requests are sending and responses are receiving. */
  direction?: Direction;
  /** Runs only the interceptors with these names. */
  interceptors?: readonly string[];
  /** By interceptor name, laid over the entry's `config`. */
  config?: Readonly<Record<string, InterceptorConfig>>;
  timeoutMs?: number;
  context?: ExecutionContext;
  signal?: AbortSignal;
}

export interface Chain {
  readonly entries: readonly ChainEntry[];
  /** A verdict is a value. It rejects only on params that make no sense. */
  execute(params: ChainExecutionParams): Promise<ChainExecutionResult>;
  /** Gives audit-mode steps up to 5 s to finish, then closes the audit log. Sources stay open. */
  close(): Promise<void>;
}

const engines = new WeakMap<Chain, Engine>();

/** Throws a `ConfigError` on a bad descriptor, a name clash, bad config, or an override that widens hooks. */
export function createChain(options: ChainOptions): Chain {
  const engine = createEngine({ ...options, observer: createObserver({ logger: options.logger }) });
  const chain: Chain = {
    entries: options.entries,
    execute: (params) => execute(engine, params),
    close: () => engine.close().finally(() => engine.unwatch()),
  };
  engines.set(chain, engine);
  return chain;
}

export function engineOf(chain: Chain): Engine {
  const engine = engines.get(chain);
  if (!engine) throw new TypeError('the chain must come from createChain');
  return engine;
}

async function execute(engine: Engine, params: ChainExecutionParams): Promise<ChainExecutionResult> {
  checkParams(engine, params);
  const { event, phase, interceptors: only, config, timeoutMs, context = {}, signal } = params;
  const { principal, sessionId, traceId, timestamp, baggage, operation } = context;
  const payload = frozenJson(params.payload);
  const name = operation?.name ?? (phase === 'request' ? subjectOf(payload) : undefined);
  const [label, at] = [labelOf(event), performance.now()];
  const meta = phase === 'request' ? carrierOf(member(payload, '_meta')) : undefined;
  const headers = baggage && { baggage: baggageHeader(baggage) };
  const start = { kind: 'inline' as const, method: label, meta, headers, inProcess: true, traceId, at };
  const call = engine.begin(start, { method: event, name, id: operation?.id }, { principal, sessionId });
  const cancel = (): void => call.cancellation.cancel();
  if (signal?.aborted) cancel();
  signal?.addEventListener('abort', cancel);
  try {
    const direction = params.direction ?? (phase === 'request' ? 'sending' : 'receiving');
    const tools = name === undefined ? undefined : [name];
    const crossing = {
      event,
      label,
      phase,
      direction,
      payload,
      size: 0,
      tools,
      only,
      config,
      timeoutMs,
      timestamp,
      awaitAudit: true,
    };
    return executionResultOf(await engine.decide(call, crossing), performance.now() - at);
  } finally {
    signal?.removeEventListener('abort', cancel);
    engine.end(call, {});
  }
}

function checkParams(
  { policy: { links } }: Engine,
  { event, phase, direction, interceptors = [], config = {}, timeoutMs }: ChainExecutionParams,
): void {
  if (typeof event !== 'string' || event === '') throw new ConfigError('must be a non-empty string', ['event']);
  if (phase !== 'request' && phase !== 'response') throw new ConfigError('must be "request" or "response"', ['phase']);
  if (direction !== undefined && direction !== 'sending' && direction !== 'receiving') {
    throw new ConfigError('must be "sending" or "receiving"', ['direction']);
  }
  checkTimeout(timeoutMs);
  // A misspelt name would otherwise run nothing, and pass.
  const unknown = interceptors.find((name) => !links.some((link) => link.name === name));
  if (unknown !== undefined) throw new ConfigError(`no interceptor is named ${unknown}`, ['interceptors']);
  for (const link of links) {
    if (!Object.hasOwn(config, link.name)) continue;
    underKey(['config', link.name], () => checkConfig(link.interceptor, { ...link.config, ...config[link.name] }));
  }
}

function baggageHeader(baggage: Readonly<Record<string, string>>): string {
  return formatBaggage(Object.entries(baggage).map(([key, value]) => [encodeURIComponent(key), String(value)]));
}
