import { openAudit } from '../audit/open-audit.js';
import { inConfig } from '../config/located.js';
import type { Settings } from '../config/settings.js';
import { createGate } from '../http/gate.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';
import type { FrontSettings } from '../protocol/settings.js';
import type { Catalog } from '../server/catalog.js';
import { createInterceptorHost } from '../server/host.js';
import { serveHttp } from '../server/http-front.js';
import { createResponder, type Refusal } from '../server/responder.js';
import { serveStdio, type Front } from '../server/stdio-front.js';
import { createObserver } from '../telemetry/observer.js';
import { startTelemetry } from '../telemetry/sdk.js';
import { loadEntries, type LoadedEntries } from './entries.js';
import { hostedCatalog } from './hosted.js';
import { listenAddress } from './listen-address.js';
import { createLogger } from './logger.js';
import { containStrayErrors, guardStdout, shutdownSignal } from './process.js';
import { readSettings } from './settings.js';

export interface ServeFlags {
  config?: string;
  listen?: string;
  strictWire?: boolean;
}

/** What follows it takes up to 4 s, which keeps the whole shutdown within 10 s. */
const CALLS_END_MS = 5000;
const CALLERS_SETTINGS = ['enforcePercent', 'shadow', 'allowRename'] as const;

export async function runServe(flags: ServeFlags): Promise<void> {
  const stdout = guardStdout();
  // There is no reload here, and a hang-up left to its default would skip the flush.
  const signalled = Promise.race([shutdownSignal(), new Promise((resolve) => process.on('SIGHUP', resolve))]);
  const logger = createLogger();
  const settings = await readSettings(flags.config);
  const listen = listenAddress(flags.listen, settings);
  if (listen) inConfig(settings, () => checkFront({ ...settings, listen }));
  if (settings.interceptors.length === 0) throw new ConfigError(`${settings.file}: there are no interceptors to host`);
  warnOfCallersSettings(settings, logger);
  const loaded = await loadEntries(settings, { logger });
  const host = createInterceptorHost(catalogOf(loaded, logger), {
    strictWire: flags.strictWire,
    trustContext: true,
    logger,
  });

  const { service = 'interceptors', limits } = settings;
  const { endpoint } = settings.telemetry;
  const telemetry = await startTelemetry({ service, endpoint, env: process.env, logger, followPromises: true });
  const observer = createObserver({ logger });
  const audit = inConfig(settings, () => underKey(['audit'], () => openAudit({ ...settings.audit, service, logger })));
  observer.watch(() => ({ interceptors: [], audit: audit.stats() }));
  const onRefusal = (refusal: Refusal): void => {
    const record = { ...refusal, from: 'client' } as const;
    audit.refusal(record);
    observer.refusal(record);
  };

  const responder = createResponder(host, { limits, onRefusal });
  let front: Front | undefined;
  try {
    front = listen
      ? await serveHttp(responder, { ...settings, listen }, { limits, onRefusal, logger })
      : serveStdio(responder, process.stdin, stdout, limits.messageSize);
    containStrayErrors(logger);
    await Promise.race([signalled, front.ended ?? signalled]);
  } finally {
    await front?.close(CALLS_END_MS);
    await Promise.all([audit.close(), telemetry.shutdown(), loaded.close()]);
  }
}

function checkFront(settings: FrontSettings): void {
  if (settings.auth === 'passthrough') {
    throw new ConfigError('passthrough needs an upstream to check the token; use bearer, jwt or none', ['auth']);
  }
  createGate(settings);
}

function catalogOf(loaded: LoadedEntries, logger: Logger): Catalog {
  try {
    return hostedCatalog(loaded.entries, logger);
  } catch (error) {
    throw loaded.locate(error);
  }
}

function warnOfCallersSettings({ interceptors, routing }: Settings, logger: Logger): void {
  const keys: string[] = CALLERS_SETTINGS.filter((key) => interceptors.some((entry) => entry[key] !== undefined));
  if (routing) keys.push('routing');
  if (keys.length > 0) logger.warn({ keys }, 'these settings do nothing on a host; set them on its callers');
}
