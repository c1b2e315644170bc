import { loadSettings } from '../config/load.js';
import type { EntrySettings, Settings } from '../config/settings.js';
import type { Routing } from '../chain/entry.js';
import { ConfigError } from '../protocol/errors.js';
import { printableJson } from '../rollout/format.js';
import { renderReplay } from '../rollout/replay/replay-text.js';
import { replay } from '../rollout/replay/replay.js';
import { Stage } from '../rollout/replay/stage.js';
import { createObserver } from '../telemetry/observer.js';
import { stdoutColors } from './colors.js';
import { loadEntries, type LoadedEntries } from './entries.js';
import { createLogger } from './logger.js';
import { guardStdout } from './process.js';

export interface ReplayFlags {
  config: string;
  remote?: boolean;
  values?: boolean;
  json?: boolean;
}

export async function runReplay(file: string, flags: ReplayFlags): Promise<void> {
  const settings = loadSettings(flags.config, process.env);
  const leftOut = settings.interceptors.filter(({ source }) => !flags.remote && 'remote' in source);
  const logger = createLogger('error');
  const stdout = guardStdout();
  const loaded = await loadEntries(without(settings, leftOut), { logger });
  try {
    const { role, limits } = settings;
    const routing = leftOut.length > 0 ? routingAmong(loaded) : loaded.policy.routing;
    let stage: Stage;
    try {
      stage = new Stage({ ...loaded.policy, routing, role, limits, logger, observer: createObserver() });
    } catch (error) {
      throw loaded.locate(error);
    }
    const notCalled = leftOut.map(({ origin, as, name }) => ({ label: origin, name: as ?? name }));
    const result = await replay(file, stage, { limits, notCalled, withValues: flags.values ?? false });
    const text = flags.json ? `${printableJson(result)}\n` : renderReplay(result, stdoutColors());
    await new Promise((resolve) => stdout.on('error', resolve).write(text, resolve));
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    throw syscall || code?.startsWith('Z_')
      ? new ConfigError(`cannot read ${file}: ${(error as Error).message}`)
      : error;
  } finally {
    await loaded.close();
  }
}

/** Errors still point at the right line, although the entries that are left have moved up. */
function without(settings: Settings, leftOut: readonly EntrySettings[]): Settings {
  const interceptors = settings.interceptors.filter((entry) => !leftOut.includes(entry));
  const positions = interceptors.map((entry) => settings.interceptors.indexOf(entry));
  const locate: Settings['locate'] = (path) =>
    settings.locate(path.map((key, depth) => (depth === 1 && typeof key === 'number' ? (positions[key] ?? key) : key)));
  return { ...settings, interceptors, locate };
}

/** The routing, less the names that only a remote source could have brought. */
function routingAmong({ entries, policy: { routing = {} } }: LoadedEntries): Routing {
  const names = entries.map((entry) => entry.as ?? ('interceptor' in entry ? entry.interceptor.name : entry.name));
  return Object.fromEntries(
    Object.entries(routing).map(([event, { request, response }]) => [
      event,
      {
        request: request?.filter((name) => names.includes(name)),
        response: response?.filter((name) => names.includes(name)),
      },
    ]),
  );
}
