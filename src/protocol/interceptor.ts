export type Phase = 'request' | 'response';
export type Direction = 'sending' | 'receiving';
export type Mode = 'active' | 'audit';
export type Severity = 'info' | 'warn' | 'error';
export type InterceptorType = 'validation' | 'mutation';
export type PriorityHint = number | { request?: number; response?: number };
export type InterceptorConfig = Readonly<Record<string, unknown>>;

export const PHASES: readonly Phase[] = ['request', 'response'];

export interface Hook {
  events: readonly string[];
  phase: Phase;
}

/** What `interceptors/list` says about an interceptor. */
export interface InterceptorDescriptor {
  name: string;
  version?: string;
  description?: string;
  type: InterceptorType;
  hooks: readonly Hook[];
  mode?: Mode;
  failOpen?: boolean;
  priorityHint?: PriorityHint;
  compat?: { minProtocol: string; maxProtocol?: string };
  configSchema?: Readonly<Record<string, unknown>>;
}

export interface Principal {
  type: 'user' | 'service' | 'anonymous';
  id?: string;
  claims?: Record<string, unknown>;
}

/** One request and its response. The same in both phases. */
export interface Operation {
  /** A UUID. */
  id: string;
  method: string;
  /** The tool or prompt name, or the resource URI, as the caller sent it. */
  name?: string;
  /** ISO 8601. */
  startedAt: string;
}

export interface InvocationContext {
  traceId: string;
  /** The id of this run's own span. */
  spanId: string;
  /** W3C baggage. Untrusted. */
  baggage: Readonly<Record<string, string>>;
  /** ISO 8601. Under replay it is the recorded time, so use it instead of the clock. */
  timestamp: string;
  operation: Operation;
  sessionId?: string;
  principal?: Principal;
}

export interface Invocation<Payload = unknown> {
  name: string;
  event: string;
  phase: Phase;
  /** Bare params or a bare result, deeply frozen. */
  payload: Payload;
  config: InterceptorConfig;
  timeoutMs?: number;
  context: InvocationContext;
}

/** W3C trace context, as it travels in `_meta` and in HTTP headers. */
export interface TraceCarrier {
  traceparent?: string;
  tracestate?: string;
  baggage?: string;
}

export interface HandlerOptions {
  /** Aborted on a timeout, a cancellation or shutdown. */
  readonly signal: AbortSignal;
  /** Headers that make a downstream call a child of this run's span. */
  readonly trace: TraceCarrier;
  /** In the response phase, the request's params as they were forwarded, when they are known. */
  readonly request?: unknown;
}

export interface ValidationMessage {
  message: string;
  /** Defaults to the result's severity, else `error` when invalid and `info` when valid. */
  severity?: Severity;
  path?: string;
}

/** What a remote decision point said beyond the SEP's fields. */
export interface VendorVerdict {
  verdict?: string;
  reference?: string;
  revision?: string;
}

export interface ValidationResult {
  valid: boolean;
  severity?: Severity;
  messages?: readonly ValidationMessage[];
  suggestions?: readonly { path: string; value: unknown }[];
  info?: Record<string, unknown>;
  vendor?: VendorVerdict;
}

export interface MutationResult<Payload = unknown> {
  modified: boolean;
  payload?: Payload;
  info?: Record<string, unknown>;
}

export type Handler<Payload, Result> = (
  invocation: Invocation<Payload>,
  options: HandlerOptions,
) => Result | Promise<Result>;

/** What an interceptor may say about itself beyond the SEP's descriptor. None of it goes on the wire. */
export interface InterceptorExtras {
  /** The default for an entry's `allReplies`. */
  allReplies?: boolean;
  /** The handler calls another process. */
  remote?: boolean;
  /** Replaces the `configSchema` check at start-up. Throws a `ConfigError` whose path starts inside the config. */
  checkConfig?: (config: InterceptorConfig) => void;
}

export interface Validator<Payload = unknown> extends InterceptorDescriptor, InterceptorExtras {
  type: 'validation';
  handler: Handler<Payload, ValidationResult>;
}

export interface Mutator<Payload = unknown> extends InterceptorDescriptor, InterceptorExtras {
  type: 'mutation';
  handler: Handler<Payload, MutationResult<Payload>>;
}

export type Interceptor = Validator | Mutator;

/** Adds `type`. `Payload` is the author's claim about the hooked events; nothing checks it. */
export function defineValidator<Payload = Record<string, unknown>>(
  definition: Omit<Validator<Payload>, 'type'>,
): Validator {
  return { ...definition, type: 'validation' } as Validator;
}

/** Adds `type`. `Payload` is the author's claim about the hooked events; nothing checks it. */
export function defineMutator<Payload = Record<string, unknown>>(definition: Omit<Mutator<Payload>, 'type'>): Mutator {
  return { ...definition, type: 'mutation' } as Mutator;
}
