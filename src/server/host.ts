import { descriptorOf } from '../protocol/descriptor.js';
import { ConfigError, InterceptorFailure, RpcCode, underKey } from '../protocol/errors.js';
import { findWidening, INTERCEPTORS_CAPABILITY, matchesEvent } from '../protocol/hooks.js';
import {
  PHASES,
  type Interceptor,
  type InterceptorConfig,
  type Principal,
  type TraceCarrier,
} from '../protocol/interceptor.js';
import { isObject, member, type JsonObject } from '../protocol/json.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import { boundedRun } from './bounded-run.js';
import { fixedCatalog, type Catalog, type HostedInterceptor } from './catalog.js';
import { createConfigResolver, schemaForCallers } from './hosted-config.js';
import { startHostedSpan, type RunEnd } from './hosted-span.js';
import { callerContext, readInvokeParams, type InvokeParams } from './invoke-params.js';
import { openPayload } from './payload.js';
import { errorReply, type Reply } from './reply.js';
import { wireResult } from './wire-result.js';

export interface HostOptions {
  /** Leaves out the nested copy of a denial. */
  strictWire?: boolean;
  /** Callers are gateways, whose `context` may name the end user. Leave it off when they are the ones being policed. */
  trustContext?: boolean;
  logger?: Logger;
}

export interface HostCall {
  signal?: AbortSignal;
  /** Who the transport says is calling. */
  principal?: Principal;
  headers?: TraceCarrier;
}

/** The SEP's two methods, without a transport. Neither rejects. */
export interface InterceptorHost {
  /** To merge into a server's capabilities. */
  capabilities(): { extensions: Record<string, { supportedEvents: string[] }> };
  list(params: unknown): Promise<Reply>;
  invoke(params: unknown, call?: HostCall): Promise<Reply>;
}

const DEFAULT_TIMEOUT_MS = 5000;
const resolvers = new WeakMap<HostedInterceptor, (asked: InterceptorConfig) => InterceptorConfig>();

export function createInterceptorHost(
  interceptors: readonly Interceptor[] | Catalog,
  options: HostOptions = {},
): InterceptorHost {
  const catalog = 'current' in interceptors ? interceptors : fixedCatalog(interceptors);
  const find = (name: string): HostedInterceptor | undefined =>
    catalog.current().hosted.find(({ interceptor }) => interceptor.name === name);
  return {
    capabilities() {
      const hooks = catalog.current().hosted.flatMap(({ interceptor }) => interceptor.hooks);
      const supportedEvents = [...new Set(hooks.flatMap(({ events }) => events))];
      return { extensions: { [INTERCEPTORS_CAPABILITY]: { supportedEvents } } };
    },

    async list(params) {
      const event = member(params, 'event') ?? '';
      if (typeof event !== 'string') return invalid('event must be a string');
      if (catalog.current().gap) await catalog.settled();
      const { hosted, gap } = catalog.current();
      // Callers discover once, so a partial list would switch a guard off for good.
      if (gap) return errorReply(RpcCode.internalError, gap);
      const offered = hosted.filter(({ interceptor }) => event === '' || hooksEither(interceptor, event));
      return { result: { interceptors: offered.map(describe) } };
    },

    async invoke(params, call = {}) {
      if (!isObject(params)) return invalid('params must be an object');
      const asked = readInvokeParams(params);
      if (typeof asked === 'string') return invalid(asked);
      if (catalog.current().gap && !find(asked.name)) await catalog.settled();
      const hosted = find(asked.name);
      if (hosted) return run(hosted, asked, params, call, options);
      const { gap } = catalog.current();
      return gap ? errorReply(RpcCode.internalError, gap) : invalid('no interceptor has that name');
    },
  };
}

function invalid(reason: string, data?: JsonObject): Reply {
  return errorReply(RpcCode.invalidParams, `Invalid params: ${reason}`, data);
}

function hooksEither({ hooks }: Interceptor, event: string): boolean {
  return hooks.some(({ events }) => events.some((own) => matchesEvent(own, event) || matchesEvent(event, own)));
}

function describe({ interceptor, config }: HostedInterceptor): JsonObject {
  const hooks = PHASES.map((phase) => ({
    events: [...new Set(interceptor.hooks.flatMap((hook) => (hook.phase === phase ? hook.events : [])))],
    phase,
  })).filter(({ events }) => events.length > 0);
  // The SEP has no field for it, and without it a hosted redactor would never be shown error text.
  const _meta = interceptor.allReplies ? { 'sightline/allReplies': true } : undefined;
  const descriptor = {
    ...descriptorOf(interceptor),
    hooks,
    configSchema: schemaForCallers(interceptor, config),
    _meta,
  };
  return Object.fromEntries(Object.entries(descriptor).filter(([, value]) => value !== undefined));
}

function configFor(hosted: HostedInterceptor, asked: InterceptorConfig): InterceptorConfig {
  const resolve = resolvers.get(hosted) ?? createConfigResolver(hosted.interceptor, hosted.config);
  resolvers.set(hosted, resolve);
  return underKey(['config'], () => resolve(asked));
}

async function run(
  hosted: HostedInterceptor,
  asked: InvokeParams,
  params: JsonObject,
  { signal: cancel, principal, headers }: HostCall,
  { strictWire = false, trustContext = false, logger = silentLogger }: HostOptions,
): Promise<Reply> {
  const { interceptor } = hosted;
  const { name, event, phase, payload } = asked;
  if (findWidening(interceptor.hooks, [{ events: [event], phase }])) {
    return invalid('the interceptor does not hook that event and phase', { interceptor: name });
  }
  let config: InterceptorConfig;
  try {
    config = configFor(hosted, asked.config);
  } catch (error) {
    return invalid(error instanceof ConfigError ? error.message : 'config was not accepted', { interceptor: name });
  }

  const timeoutMs = Math.min(asked.timeoutMs ?? hosted.timeoutMs ?? DEFAULT_TIMEOUT_MS, hosted.timeoutMs ?? Infinity);
  const opened = openPayload(payload, event, phase);
  const span = startHostedSpan({ interceptor, event, phase, params, headers });
  const context = {
    traceId: span.traceId,
    spanId: span.spanId,
    baggage: span.baggage,
    ...callerContext(params.context, { event, subject: opened.subject, principal, trusted: trustContext }),
  };
  const invocation = { name, event, phase, payload: opened.bare, config, timeoutMs, context };
  const startedAt = performance.now();
  try {
    const handle = (signal: AbortSignal): unknown => interceptor.handler(invocation, { signal, trace: span.carrier });
    const value = await boundedRun((signal) => span.run(() => handle(signal)), timeoutMs, cancel);
    const durationMs = performance.now() - startedAt;
    const result = wireResult(value, { interceptor, phase, durationMs, payload, opened }, strictWire);
    span.end(endOf(result));
    return { result };
  } catch (error) {
    if (cancel?.aborted) {
      span.end({ outcome: 'skipped', cause: 'cancelled' });
      return errorReply(RpcCode.internalError, 'Interceptor execution cancelled', { interceptor: name });
    }
    const cause = error instanceof InterceptorFailure ? error.cause : 'error';
    span.end({ outcome: 'failed', cause });
    logger.warn(
      { interceptor: name, phase, cause, detail: detailOf(error), traceId: span.traceId },
      'interceptor failed',
    );
    return cause === 'timeout'
      ? errorReply(RpcCode.timeout, 'Interceptor execution timeout', { interceptor: name, timeoutMs, phase })
      : errorReply(RpcCode.internalError, 'Interceptor execution failed', { interceptor: name });
  }
}

function endOf(result: JsonObject): RunEnd {
  if (result.type === 'mutation') return { outcome: result.modified ? 'mutated' : 'unchanged' };
  return { outcome: result.valid ? 'passed' : 'violated', severity: result.severity as string | undefined };
}

/** An exception's text may quote the payload, so only its class is logged. */
function detailOf(error: unknown): string {
  if (error instanceof InterceptorFailure) return error.message;
  return error instanceof Error ? error.constructor.name : typeof error;
}
