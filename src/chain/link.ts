import { createHash } from 'node:crypto';
import { LONGEST_TIMER_MS } from '../protocol/clock.js';
import { checkConfig, typedBySchema } from '../protocol/config-schema.js';
import { checkHooks, checkInterceptor, checkPolicyFields } from '../protocol/descriptor.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import { findWidening } from '../protocol/hooks.js';
import type { Hook, Interceptor, InterceptorConfig, Mode, PriorityHint } from '../protocol/interceptor.js';
import { frozenJson, sortedJson } from '../protocol/json.js';
import type { EntryPolicy } from './entry.js';
import type { StepSubject } from './records.js';

export const DEFAULT_STEP_TIMEOUT_MS = 5000;

/** One interceptor in a chain, with its overrides applied. */
export interface Link {
  readonly name: string;
  readonly interceptor: Interceptor;
  readonly entry: EntryPolicy;
  readonly hooks: readonly Hook[];
  readonly mode: Mode;
  readonly priorityHint: PriorityHint | undefined;
  readonly allReplies: boolean;
  readonly config: InterceptorConfig;
  /** A canary runs in either mode. */
  readonly subjects: Readonly<Record<Mode, StepSubject>>;
  /** Set when this link only stands in for a source's interceptors. */
  readonly standIn?: StandIn;
  /** Learned from its runs; unknown until the first. */
  returnsPromises?: boolean;
}

export interface StandIn {
  /** The source has not answered yet, so the real interceptors may still come. */
  readonly awaited: boolean;
  reason(): string;
  discovery(): Promise<void> | undefined;
}

/** Throws a `ConfigError`, with a path inside the entry, when the two do not fit. */
export function resolveLink(interceptor: Interceptor, entry: EntryPolicy): Link {
  underKey(['interceptor'], () => checkInterceptor(interceptor));
  checkEntry(entry);
  const { overrides = {} } = entry;
  const widening = findWidening(interceptor.hooks, overrides.hooks ?? []);
  if (widening) {
    const reason = `may only narrow: ${interceptor.name} does not declare ${widening.event} (${widening.phase})`;
    throw new ConfigError(reason, ['overrides', 'hooks']);
  }
  const config = frozenJson(
    typedBySchema(frozenJson(entry.config ?? {}), interceptor.configSchema),
  ) as InterceptorConfig;
  underKey(['config'], () => checkConfig(interceptor, config));

  const name = entry.as ?? interceptor.name;
  const hooks = overrides.hooks ?? interceptor.hooks;
  const failOpen = overrides.failOpen ?? interceptor.failOpen ?? false;
  const timeoutMs = overrides.timeoutMs ?? DEFAULT_STEP_TIMEOUT_MS;
  const allReplies = entry.allReplies ?? interceptor.allReplies ?? false;
  const { origin, publicConfig, when, allowRename = false } = entry;
  const configHash = hashOf([
    origin,
    interceptor.name,
    publicConfig ?? config,
    hooks,
    when,
    failOpen,
    timeoutMs,
    allReplies,
    allowRename,
  ]);
  const { version, type, remote = false } = interceptor;
  const subject = { interceptor: name, version, configHash, type, failOpen, remote, timeoutMs };
  return {
    name,
    interceptor,
    entry,
    hooks,
    mode: overrides.mode ?? (entry.enforcePercent === undefined ? interceptor.mode : undefined) ?? 'active',
    priorityHint: overrides.priorityHint ?? interceptor.priorityHint,
    allReplies,
    config,
    subjects: { active: { ...subject, mode: 'active' }, audit: { ...subject, mode: 'audit' } },
  };
}

function checkEntry({ as, overrides = {}, enforcePercent, shadow = {} }: EntryPolicy): void {
  if (as !== undefined && (typeof as !== 'string' || as === ''))
    throw new ConfigError('must be a non-empty string', ['as']);
  underKey(['overrides'], () => {
    checkPolicyFields(overrides);
    if (overrides.hooks !== undefined) underKey(['hooks'], () => checkHooks(overrides.hooks));
    checkTimeout(overrides.timeoutMs);
  });
  for (const [key, limit] of Object.entries(shadow)) {
    const least = key === 'queue' ? 0 : 1;
    if (limit !== undefined && !(limit >= least)) throw new ConfigError(`must be at least ${least}`, ['shadow', key]);
  }
  if (enforcePercent === undefined) return;
  if (!(enforcePercent >= 0 && enforcePercent <= 100))
    throw new ConfigError('must be from 0 to 100', ['enforcePercent']);
  if (overrides.mode === 'audit') {
    throw new ConfigError('cannot be used with mode: audit, which enforces for nobody', ['enforcePercent']);
  }
}

export function checkTimeout(timeoutMs: number | undefined): void {
  if (timeoutMs === undefined || (typeof timeoutMs === 'number' && timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS))
    return;
  throw new ConfigError('must be a positive number of milliseconds, under 24 days', ['timeoutMs']);
}

/** A short hash that does not depend on the order of keys. */
export function hashOf(value: unknown): string {
  return createHash('sha256').update(sortedJson(value)).digest('hex').slice(0, 16);
}
