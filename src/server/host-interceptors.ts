import { ConfigError, RpcCode } from '../protocol/errors.js';
import { INVOKE_METHODS, LIST_METHODS } from '../protocol/hooks.js';
import type { Interceptor, TraceCarrier } from '../protocol/interceptor.js';
import type { Logger } from '../protocol/logger.js';
import { createInterceptorHost } from './host.js';
import type { RpcError } from './reply.js';

/** The part of the SDK's low-level `Server` that hosting needs. Both 1.x and 2.x have it. */
export interface SdkServer {
  registerCapabilities(capabilities: { extensions: Record<string, { supportedEvents: string[] }> }): void;
  fallbackRequestHandler?: (request: never, extra: never) => Promise<unknown>;
}

export interface HostInterceptorsOptions {
  /** Leaves out the nested copy of a denial that the Go SDK needs. */
  strictWire?: boolean;
  /** Whether a caller's `context` may name the principal, session and time. Default true. */
  trustContext?: boolean;
  /** Told of each failed run. */
  logger?: Logger;
}

/** A request's surroundings, as 1.x and as 2.x give them. */
interface RequestExtra {
  signal?: AbortSignal;
  requestInfo?: { headers: TraceCarrier };
  mcpReq?: { signal: AbortSignal };
  http?: { req?: { headers: { get(name: string): string | null } } };
}

const hosting = new WeakSet<SdkServer>();

/** Adds the SEP's methods and capability to a `Server` or an `McpServer`. Call it once, before `connect`. */
export function hostInterceptors(
  target: SdkServer | { server: SdkServer },
  interceptors: readonly Interceptor[],
  { trustContext = true, ...options }: HostInterceptorsOptions = {},
): void {
  const server = 'registerCapabilities' in target ? target : target.server;
  if (hosting.has(server)) throw new ConfigError('this server already hosts interceptors; pass them all in one call');
  const host = createInterceptorHost(interceptors, { ...options, trustContext });
  server.registerCapabilities(host.capabilities());
  hosting.add(server);

  // The fallback is the one hook that both SDK lines share, and it gives us the params unstripped.
  const next = server.fallbackRequestHandler;
  server.fallbackRequestHandler = async (request: { method: string; params?: unknown }, extra: RequestExtra) => {
    const { method, params } = request;
    if (!LIST_METHODS.has(method) && !INVOKE_METHODS.has(method)) {
      if (next) return next.call(server, request as never, extra as never);
      throw asException({ code: RpcCode.methodNotFound, message: 'Method not found' });
    }
    const call = { signal: extra.mcpReq?.signal ?? extra.signal, headers: headersOf(extra) };
    const reply = await (LIST_METHODS.has(method) ? host.list(params) : host.invoke(params, call));
    if ('error' in reply) throw asException(reply.error);
    return reply.result;
  };
}

function asException(error: RpcError): Error {
  return Object.assign(new Error(), error);
}

function headersOf({ requestInfo, http }: RequestExtra): TraceCarrier | undefined {
  if (!http?.req) return requestInfo?.headers;
  const { headers } = http.req;
  const [traceparent, tracestate, baggage] = ['traceparent', 'tracestate', 'baggage'].map(
    (name) => headers.get(name) ?? undefined,
  );
  return { traceparent, tracestate, baggage };
}
