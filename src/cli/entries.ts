import { statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { ChainEntry, EntryPolicy, PolicyOptions } from '../chain/entry.js';
import { DEFAULT_STEP_TIMEOUT_MS } from '../chain/link.js';
import { pickInterceptors } from '../chain/names.js';
import { located } from '../config/located.js';
import type { EntrySettings, Settings } from '../config/settings.js';
import { checkInterceptor } from '../protocol/descriptor.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import { within } from '../protocol/eventually.js';
import type { Interceptor } from '../protocol/interceptor.js';
import { isArray, member } from '../protocol/json.js';
import type { Logger } from '../protocol/logger.js';
import { nearest } from '../protocol/nearest.js';
import type { InterceptorSource } from '../protocol/source.js';

export interface LoadOptions {
  logger: Logger;
  /** On a reload: unchanged built-ins keep their state, and unchanged sources their connection. */
  previous?: LoadedEntries;
}

export interface LoadedEntries {
  readonly entries: ChainEntry[];
  /** What `createEngine` needs of the config. */
  readonly policy: PolicyOptions;
  readonly builtins: ReadonlyMap<string, Interceptor>;
  readonly sources: ReadonlyMap<string, SharedSource>;
  /** Puts the file and line before an error about `policy`. */
  locate(error: unknown): unknown;
  /** Waits, up to each entry's timeout or the default one, for the sources that `earlier` did not have. */
  discovered(earlier?: LoadedEntries): Promise<void>;
  /** Closes the sources that no other load uses. */
  close(): Promise<void>;
}

interface SharedSource {
  readonly source: InterceptorSource;
  users: number;
}

/** Turns the config's entries into a chain's. Remote sources are opened, but not waited for. */
export async function loadEntries(settings: Settings, options: LoadOptions): Promise<LoadedEntries> {
  const entries: ChainEntry[] = [];
  const positions: number[] = [];
  const builtins = new Map<string, Interceptor>();
  const sources = new Map<string, SharedSource>();
  const close = async (): Promise<void> => {
    const unused = [...sources.values()].filter((shared) => --shared.users === 0);
    sources.clear();
    await Promise.all(unused.map(({ source }) => source.close()));
  };

  const expand = async (entry: EntrySettings): Promise<ChainEntry[]> => {
    const { source, name, type } = entry;
    const policy = policyOf(entry);
    if ('module' in source)
      return pick(await importModule(source.module), entry).map((interceptor) => ({ ...policy, interceptor }));
    if ('builtin' in source) {
      const key = JSON.stringify([source.builtin, entry.as, entry.config]);
      builtins.set(key, options.previous?.builtins.get(key) ?? (await createBuiltin(source.builtin)));
      return pick([builtins.get(key)], entry).map((interceptor) => ({ ...policy, interceptor }));
    }

    const key = JSON.stringify(source.remote);
    let shared = sources.get(key);
    if (!shared) {
      const labels = [...sources.values()].map((other) => other.source.label);
      const label = labels.includes(entry.origin) ? `${entry.origin} #${labels.length + 1}` : entry.origin;
      const { openSource } = await import('../remote/source.js');
      const sourceOptions = {
        label,
        logger: options.logger,
        env: process.env,
        timeoutMs: entry.timeout,
        messageSize: settings.limits.messageSize,
      };
      shared = options.previous?.sources.get(key) ?? { source: openSource(source.remote, sourceOptions), users: 0 };
      shared.users += 1;
      sources.set(key, shared);
    }
    return [{ ...policy, source: shared.source, name, type }];
  };

  for (const [position, entry] of settings.interceptors.entries()) {
    try {
      for (const expanded of await expand(entry)) positions[entries.push(expanded) - 1] = position;
    } catch (error) {
      await close();
      const inFile =
        error instanceof ConfigError ? new ConfigError(error.reason, ['interceptors', position, ...error.path]) : error;
      throw located(inFile, settings.locate);
    }
  }
  const discovered = async (earlier?: LoadedEntries): Promise<void> => {
    const known = [...(earlier?.sources.values() ?? [])].map(({ source }) => source);
    const waits = entries.flatMap((entry) => {
      const discovery = 'source' in entry && !known.includes(entry.source) ? entry.source.discovery : undefined;
      return discovery ? [within(Math.max(entry.overrides?.timeoutMs ?? 0, DEFAULT_STEP_TIMEOUT_MS), discovery)] : [];
    });
    await Promise.all(waits);
  };
  const locate = (error: unknown): unknown => {
    const [root, index, ...rest] = error instanceof ConfigError ? error.path : [];
    if (root !== 'entries' || typeof index !== 'number') return located(error, settings.locate);
    return located(
      new ConfigError((error as ConfigError).reason, [root, positions[index] ?? index, ...rest]),
      settings.locate,
    );
  };
  return {
    entries,
    policy: { entries, routing: settings.routing, timeoutMs: settings.timeout },
    builtins,
    sources,
    locate,
    discovered,
    close,
  };
}

function policyOf({
  source,
  name,
  type,
  mode,
  failOpen,
  timeout,
  priorityHint,
  hooks,
  ...rest
}: EntrySettings): EntryPolicy {
  return { ...rest, overrides: { mode, failOpen, timeoutMs: timeout, priorityHint, hooks } };
}

async function createBuiltin(name: string): Promise<Interceptor> {
  const { BUILTINS } = await import('../policies/index.js');
  const create = Object.hasOwn(BUILTINS, name) ? BUILTINS[name] : undefined;
  if (create) return create();
  throw new ConfigError(`no built-in is named ${name}; the nearest is "${nearest(name, Object.keys(BUILTINS))}"`, [
    'builtin',
  ]);
}

const importedAt = new Map<string, number>();

async function importModule(file: string): Promise<readonly unknown[]> {
  const modified = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (modified === undefined) throw new ConfigError(`${file} does not exist`, ['module']);
  // Node caches a module by its URL, so a reload asks for a changed file under a new one.
  if (!importedAt.has(file)) importedAt.set(file, modified);
  const url = pathToFileURL(file).href + (importedAt.get(file) === modified ? '' : `?modified=${modified}`);
  const imported = (await import(url).catch((error: unknown) => {
    throw new ConfigError(`${file} cannot be loaded: ${String(error).split('\n')[0]}`, ['module']);
  })) as { default?: unknown };
  const exported = member(imported.default, '__esModule') ? member(imported.default, 'default') : imported.default;
  if (exported === undefined) throw new ConfigError(`${file} has no default export`, ['module']);
  return isArray(exported) ? exported : [exported];
}

function pick(offered: readonly unknown[], entry: EntrySettings): Interceptor[] {
  const interceptors = offered.map((candidate, index) =>
    underKey(['module'], () => {
      try {
        checkInterceptor(candidate);
        return candidate;
      } catch (error) {
        throw new ConfigError(`export ${index + 1} is not an interceptor: ${(error as Error).message}`);
      }
    }),
  );
  if (interceptors.length === 0) throw new ConfigError('exports no interceptor', ['module']);
  const picked = pickInterceptors(interceptors, entry);
  if (picked.length > 0) return picked;
  throw new ConfigError(`the source offers only ${interceptors.map((each) => each.name).join(', ')}`, ['name']);
}
