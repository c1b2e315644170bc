import { statSync } from 'node:fs';
import type { Engine } from '../chain/engine.js';
import { Policy } from '../chain/policy.js';
import type { Settings } from '../config/settings.js';
import { ConfigError } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';
import { loadEntries, type LoadedEntries } from './entries.js';
import { readSettings } from './settings.js';

const POLL_MS = 400;
const RELOADED_KEYS = new Set([
  'interceptors',
  'listsInterceptors',
  'routing',
  'timeout',
  'credentialVariables',
  'locate',
]);

/** Changes whenever the file does, also when it is replaced by a rename or through a symlink. */
export function fingerprintOf(file: string | undefined): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(file ?? '');
    return [ino, size, mtimeMs, ctimeMs].join();
  } catch {
    return '';
  }
}

/** Keeps the engine's interceptors in step with the config file. */
export class Reloader {
  private readonly retiring = new Set<LoadedEntries>();
  private readonly timer: NodeJS.Timeout | undefined;
  private queue = Promise.resolve();
  private closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly settings: Settings,
    public current: LoadedEntries,
    private readonly logger: Logger,
    loadedFingerprint: string,
  ) {
    if (settings.file === undefined) return;
    let [loaded, seen] = [loadedFingerprint, loadedFingerprint];
    this.timer = setInterval(() => {
      const now = fingerprintOf(settings.file);
      // Only once it has stopped changing: half of a file can be a valid config with fewer interceptors.
      if (now === seen && now !== loaded) {
        loaded = now;
        this.reload();
      }
      seen = now;
    }, POLL_MS).unref();
  }

  reload(): void {
    this.queue = this.queue
      .then(() => this.load())
      .catch((error: unknown) => {
        this.logger.error(
          { reason: (error as Error).message },
          'the config was not reloaded; the running policy stays',
        );
      });
  }

  /** Stops watching. */
  stop(): void {
    this.closed = true;
    clearInterval(this.timer);
  }

  async closeSources(): Promise<void> {
    await Promise.all([this.current, ...this.retiring].map((loaded) => loaded.close()));
  }

  /** A misspelt name or command would otherwise take effect, and fail every call. What was down already may stay down. */
  private checkNothingBroke({ links }: Policy): void {
    for (const { name, mode, standIn, subjects } of links) {
      const harmless = standIn?.awaited && (mode === 'audit' || subjects.active.failOpen);
      const known = this.engine.policy.links.some((link) => link.standIn && link.name === name && link.mode === mode);
      if (standIn && !harmless && !known) throw new ConfigError(`${name} cannot be used: ${standIn.reason()}`);
    }
  }

  private async load(): Promise<void> {
    const settings = await readSettings(this.settings.file);
    if (!settings.listsInterceptors && this.current.entries.length > 0) {
      throw new ConfigError(`${settings.file}: has no "interceptors" key; to run none, write "interceptors: []"`);
    }
    const previous = this.current;
    const next = await loadEntries(settings, { logger: this.logger, previous });
    await next.discovered(previous);
    if (this.closed) return next.close();
    try {
      this.checkNothingBroke(new Policy(next.policy));
      const retired = this.engine.reload(next.policy);
      this.retiring.add(previous);
      void retired.then(() => previous.close()).then(() => this.retiring.delete(previous));
    } catch (error) {
      await next.close();
      throw next.locate(error);
    }
    this.current = next;
    this.logger.info({ policyHash: this.engine.policy.hash }, 'the config was reloaded');
    const keys = Object.keys({ ...settings, ...this.settings }) as (keyof Settings)[];
    const ignored = keys.filter(
      (key) => !RELOADED_KEYS.has(key) && JSON.stringify(settings[key]) !== JSON.stringify(this.settings[key]),
    );
    if (ignored.length > 0)
      this.logger.warn({ keys: ignored }, 'these settings changed, but take effect only after a restart');
  }
}
