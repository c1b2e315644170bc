import { Boundary } from '../boundary/boundary.js';
import { BoundaryContext } from '../boundary/context.js';
import { isMirrored, mirroredHeaders } from '../boundary/mirrored-headers.js';
import type { Caller, Exchange, Outgoing, Route } from '../boundary/exchange.js';
import { otherSide, type Side } from '../boundary/side.js';
import { carrierOf } from '../boundary/trace-context.js';
import { ConfigError } from '../protocol/errors.js';
import type { Principal } from '../protocol/interceptor.js';
import { isObject, member, type JsonObject } from '../protocol/json.js';
import { DEFAULT_LIMITS, type Limits } from '../protocol/settings.js';
import { parseMessage } from '../wire/message.js';
import { engineOf, type Chain } from './chain.js';

/** What the transports of MCP SDK 1.x and 2.x have in common. */
export interface McpTransport {
  start(): Promise<void>;
  send(message: never, options?: never): Promise<void>;
  close(): Promise<void>;
}

export interface InterceptTransportOptions {
  /** Whose transport this is. That side's own messages are `sending`. */
  role: 'client' | 'server';
  onBlock?: 'error' | 'tool-result';
  /** Who is calling. A function is given the SDK's `extra` for each incoming message, which holds `authInfo`. */
  principal?: Principal | ((extra: unknown) => Principal | undefined);
  limits?: Partial<Pick<Limits, 'depth' | 'inFlight'>>;
}

interface Wired {
  sessionId?: string;
  onmessage?: (message: unknown, extra?: unknown) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  send(message: unknown, options?: unknown): Promise<void>;
}

// A stateless server makes a transport per request, and must still know its tasks and tools.
const contexts = new WeakMap<Chain, Map<string, BoundaryContext>>();

/** Guards an SDK client's or server's transport with `chain`, in both directions. Use the result in its place. */
export function interceptTransport<T extends McpTransport>(
  transport: T,
  chain: Chain,
  options: InterceptTransportOptions,
): T {
  const guard = new TransportGuard(transport, contextFor(chain, options), options);
  const own = new Set<PropertyKey>(['send', 'onmessage', 'onclose']);
  // Everything else, present and future, is the inner transport's: session id, version setters, pid, stderr.
  return new Proxy(transport, {
    get(target, key): unknown {
      if (own.has(key)) return Reflect.get(guard, key);
      const value: unknown = Reflect.get(target, key);
      return typeof value === 'function' && key !== 'constructor' ? value.bind(target) : value;
    },
    set: (target, key, value) => Reflect.set(own.has(key) ? guard : target, key, value),
  });
}

function contextFor(chain: Chain, { role, onBlock, limits }: InterceptTransportOptions): BoundaryContext {
  if (role !== 'client' && role !== 'server') throw new ConfigError('must be "client" or "server"', ['role']);
  const create = (): BoundaryContext =>
    new BoundaryContext({
      engine: engineOf(chain),
      role,
      onBlock,
      limits: { ...DEFAULT_LIMITS, ...limits },
      inProcess: role,
    });
  // Each of a client's transports leads to another server, with its own tools and tasks.
  if (role === 'client') return create();
  const byOptions = contexts.get(chain) ?? new Map<string, BoundaryContext>();
  const key = JSON.stringify([onBlock, limits]);
  const context = byOptions.get(key) ?? create();
  contexts.set(chain, byOptions.set(key, context));
  return context;
}

class TransportGuard {
  onmessage: Wired['onmessage'];
  onclose: Wired['onclose'];
  private readonly boundary: Boundary;
  private readonly near: Side;
  private principal: Principal | undefined;

  constructor(
    private readonly inner: Wired,
    private readonly context: BoundaryContext,
    private readonly options: InterceptTransportOptions,
  ) {
    this.boundary = new Boundary(context);
    this.near = options.role;
    if (typeof options.principal !== 'function') this.principal = options.principal;
    [this.onmessage, this.onclose] = [inner.onmessage, inner.onclose];
    inner.onmessage = (message, extra) => this.arrive(message, extra);
    inner.onclose = () => {
      // The SDK fails its own calls on close; the errors that we would invent for them have no reader.
      const { exchanges } = this.boundary;
      for (const exchange of [...exchanges.of('client'), ...exchanges.of('server')]) exchanges.cancel(exchange);
      this.onclose?.();
    };
  }

  readonly send = async (message: unknown, sendOptions?: JsonObject): Promise<void> => {
    let sent: Promise<void> | undefined;
    const route: Route = {
      caller: this.caller(),
      forward: (outgoing) => {
        sent = this.transmit(outgoing, sendOptions);
      },
      answer: (text) => queueMicrotask(() => this.deliver(text)),
    };
    const handled = this.boundary.receive(
      this.near,
      parseMessage(JSON.stringify(message), this.context.limits.depth),
      route,
    );
    const exchange = this.boundary.exchanges.get(this.near, member(message, 'id'));
    if (exchange?.route === route) this.cancelOn(sendOptions?.requestSignal, exchange);
    await handled;
    await sent;
  };

  /** Over modern HTTP a client cancels by aborting the request, and sends no notification. */
  private cancelOn(signal: unknown, exchange: Exchange): void {
    if (!(signal instanceof AbortSignal)) return;
    const cancel = (): void => this.boundary.exchanges.cancel(exchange);
    if (signal.aborted) return cancel();
    signal.addEventListener('abort', cancel);
    exchange.onOver = () => signal.removeEventListener('abort', cancel);
  }

  private async transmit(outgoing: Outgoing, sendOptions: JsonObject | undefined): Promise<void> {
    const { exchange, message, text } = outgoing;
    if (message.kind !== 'request' || !exchange) return this.inner.send(JSON.parse(text), sendOptions);
    try {
      await this.inner.send(JSON.parse(text), this.withHeaders(sendOptions, message.method, outgoing));
    } catch (error) {
      this.boundary.exchanges.lose(exchange);
      throw error;
    }
  }

  /** SDK 2.x computes `Mcp-Param-*` from the arguments before the transport sees them. */
  private withHeaders(sendOptions: JsonObject | undefined, method: string, { message, params }: Outgoing): unknown {
    const given = sendOptions?.headers;
    if (!isObject(given) || params === message.body.params) return sendOptions;
    const headers = Object.entries(given).map(([name, value]) => [name.toLowerCase(), String(value)] as const);
    const rebuilt = mirroredHeaders(
      method,
      message.body.params,
      params,
      Object.fromEntries(headers),
      this.context.tools,
    );
    const kept = headers.filter(([name]) => !isMirrored(name));
    const mirrored = Object.entries(rebuilt).filter(([name]) => name.startsWith('mcp-param-'));
    return { ...sendOptions, headers: Object.fromEntries([...kept, ...mirrored]) };
  }

  private arrive(message: unknown, extra: unknown): void {
    const { principal } = this.options;
    if (typeof principal === 'function') this.principal = principal(extra);
    const route: Route = {
      caller: this.caller(),
      trace: carrierOf(member(member(extra, 'requestInfo'), 'headers')),
      forward: ({ text }) => this.deliver(text, extra),
      answer: (text) => void this.inner.send(JSON.parse(text)).catch((error: unknown) => this.report(error)),
    };
    void this.boundary.receive(
      otherSide(this.near),
      parseMessage(JSON.stringify(message), this.context.limits.depth),
      route,
    );
  }

  private deliver(text: string, extra?: unknown): void {
    try {
      this.onmessage?.(JSON.parse(text), extra);
    } catch (error) {
      this.report(error);
    }
  }

  private report(error: unknown): void {
    this.inner.onerror?.(error instanceof Error ? error : new Error(String(error)));
  }

  private caller(): Caller {
    return { principal: this.principal, sessionId: this.inner.sessionId };
  }
}
