import { ConfigError, type KeyPath } from '../protocol/errors.js';

import type { Settings } from './settings.js';

const FILE_SPELLINGS: Record<string, string> = { entries: 'interceptors', timeoutMs: 'timeout' };

/** Puts the file and line before a `ConfigError`, whose path may be in the library's spelling. Other errors pass. */
export function located(error: unknown, locate: (path: KeyPath) => string): unknown {
  if (!(error instanceof ConfigError)) return error;
  const inConfig = error.path.indexOf('config');
  const path = error.path.flatMap((key, index) => {
    if (error.path[0] !== 'entries' || (inConfig >= 0 && index > inConfig) || typeof key === 'number') return [key];
    return key === 'overrides' ? [] : [FILE_SPELLINGS[key] ?? key];
  });
  return new ConfigError(`${locate(path)}: ${new ConfigError(error.reason, path).message}`);
}

/** Runs `work`, which acts on checked settings, and locates any `ConfigError` that it throws. */
export function inConfig<T>({ locate }: Pick<Settings, 'locate'>, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw located(error, locate);
  }
}
