import type {
  Hook,
  Interceptor,
  InterceptorConfig,
  InterceptorType,
  Mode,
  Phase,
  PriorityHint,
} from '../protocol/interceptor.js';
import type { InterceptorSource } from '../protocol/source.js';
import type { Selector } from './records.js';

/** The invoker's say over an interceptor's declared defaults. */
export interface InterceptorOverrides {
  mode?: Mode;
  failOpen?: boolean;
  priorityHint?: PriorityHint;
  timeoutMs?: number;
  /** May only narrow. */
  hooks?: readonly Hook[];
}

/** The bounds of an audit-mode interceptor's background lane. */
export interface ShadowLimits {
  concurrency: number;
  queue: number;
  bytes: number;
}

export interface EntryPolicy {
  /** Renames the interceptor within this chain. */
  as?: string;
  overrides?: InterceptorOverrides;
  config?: InterceptorConfig;
  when?: Selector;
  /** Active for this share of callers, audit for the rest. */
  enforcePercent?: number;
  /** Also sees error replies and interim results. */
  allReplies?: boolean;
  /** A mutator may change a tool's name or a resource's URI. */
  allowRename?: boolean;
  shadow?: Partial<ShadowLimits>;
  /** Where the interceptor came from, for the audit log and `configHash`. Must hold no secret. */
  origin?: string;
  /** What `configHash` covers in place of `config`, when that holds secrets. */
  publicConfig?: InterceptorConfig;
}

export interface LocalEntry extends EntryPolicy {
  interceptor: Interceptor;
}

export interface SourceEntry extends EntryPolicy {
  source: InterceptorSource;
  /** Picks one interceptor; without it, all that the source offers. */
  name?: string;
  /** The type that the interceptor must turn out to have. */
  type?: InterceptorType;
}

export type ChainEntry = LocalEntry | SourceEntry;

/** For a listed event and phase, only the named interceptors run. */
export type Routing = Readonly<Record<string, Partial<Record<Phase, readonly string[]>>>>;

export interface PolicyOptions {
  entries: readonly ChainEntry[];
  routing?: Routing;
  /** For one whole run. Default 10 s. */
  timeoutMs?: number;
}
