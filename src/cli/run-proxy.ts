import { hostname, userInfo } from 'node:os';
import type { Writable } from 'node:stream';
import { openAudit } from '../audit/open-audit.js';
import { BoundaryContext, type Tap } from '../boundary/context.js';
import { createEngine, SHADOW_GRACE_MS, type Engine } from '../chain/engine.js';
import { Policy } from '../chain/policy.js';
import { inConfig } from '../config/located.js';
import type { Settings } from '../config/settings.js';
import { parseSize } from '../config/units.js';
import { createGate } from '../http/gate.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import { within } from '../protocol/eventually.js';
import type { Logger } from '../protocol/logger.js';
import type { ListenAddress } from '../protocol/settings.js';
import type { Proxy, Upstream } from '../proxy/settings.js';
import { createObserver } from '../telemetry/observer.js';
import { startTelemetry, type Telemetry } from '../telemetry/sdk.js';
import { loadEntries, type LoadedEntries } from './entries.js';
import { listenAddress } from './listen-address.js';
import { createLogger } from './logger.js';
import { createOutputCheck } from './output-check.js';
import { containStrayErrors, guardStdout, shutdownSignal } from './process.js';
import { fingerprintOf, Reloader } from './reload.js';
import { readSettings } from './settings.js';
import { resolveUpstream, serviceNameOf } from './upstream.js';

// The shutdown budget. Each stage ends by its mark, counted from the signal, and telemetry takes up to 2.5 s after them.
const CALLS_END_MS = 4000;
const SHADOWS_END_MS = 6000;
const LOG_ENDS_MS = 7000;
const EXIT_MS = 9700;

export interface ProxyFlags {
  config?: string;
  listen?: string;
  upstream?: string;
  record?: string;
  recordSize?: string;
}

export async function runProxy(command: readonly string[], flags: ProxyFlags): Promise<void> {
  const stdout = guardStdout();
  const signalled = shutdownSignal();
  const logger = createLogger();
  const fingerprint = fingerprintOf(flags.config);
  const settings = await readSettings(flags.config);
  const upstream = resolveUpstream(flags.upstream, command, settings);
  const listen = listenAddress(flags.listen, settings);
  if (listen) inConfig(settings, () => createGate({ ...settings, listen }));
  const service = settings.service ?? serviceNameOf(upstream);
  const loaded = await loadEntries(settings, { logger });
  try {
    // Before the audit log opens, so that a bad config leaves no stream behind.
    new Policy(loaded.policy);
  } catch (error) {
    throw loaded.locate(error);
  }

  const recording = await startRecording(flags, logger);
  const followPromises = hasAsyncHandler(loaded);
  const telemetry = await startTelemetry({
    service,
    endpoint: settings.telemetry.endpoint,
    env: process.env,
    logger,
    followPromises,
  });
  const observer = createObserver({ logger });
  const audit = inConfig(settings, () => underKey(['audit'], () => openAudit({ ...settings.audit, service, logger })));
  const engine = createEngine({ ...loaded.policy, observer, logger, audit });
  const reloader = new Reloader(engine, settings, loaded, logger, fingerprint);
  process.on('SIGHUP', () => reloader.reload());
  const context = new BoundaryContext({
    engine,
    logger,
    role: settings.role,
    onBlock: settings.onBlock,
    limits: settings.limits,
    transports: { client: listen ? 'tcp' : 'pipe', server: 'url' in upstream ? 'tcp' : 'pipe' },
    tap: recording?.tap,
    local: settings.exposeInterceptors
      ? (await import('./exposed.js')).exposeInterceptors(() => reloader.current.entries, logger)
      : undefined,
    onOutputChanged: createOutputCheck(observer, logger),
  });

  let proxy: Proxy | undefined;
  try {
    proxy = await startFront(context, { settings, listen, upstream, stdout });
    containStrayErrors(logger);
    await Promise.race([signalled, proxy.ended]);
  } finally {
    await shutDown({ proxy, engine, reloader, telemetry });
    recording?.close();
  }
  const failure = proxy.failure();
  if (failure === undefined) return;
  logger.error({ reason: failure }, 'the upstream failed');
  process.exitCode = 1;
}

function hasAsyncHandler({ entries }: LoadedEntries): boolean {
  return entries.some(
    (entry) => 'interceptor' in entry && entry.interceptor.handler.constructor.name === 'AsyncFunction',
  );
}

async function startRecording(
  { record, recordSize }: ProxyFlags,
  logger: Logger,
): Promise<{ tap: Tap; close(): void } | undefined> {
  if (record === undefined) return undefined;
  const maxSize = recordSize === undefined ? undefined : parseSize(recordSize);
  if (recordSize !== undefined && !maxSize) throw new ConfigError('--record-size must be a size such as 64MiB');
  const recorder = (await import('../rollout/recording.js')).openRecorder(record, { maxSize, logger });
  return {
    tap: ({ caller, ...message }) => recorder.record({ ...message, ...caller, time: Date.now() }),
    close: () => recorder.close(),
  };
}

async function startFront(
  context: BoundaryContext,
  {
    settings,
    listen,
    upstream,
    stdout,
  }: { settings: Settings; listen: ListenAddress | undefined; upstream: Upstream; stdout: Writable },
): Promise<Proxy> {
  if (listen) {
    const { startHttpProxy } = await import('../proxy/http-front.js');
    return startHttpProxy(context, { ...settings, listen, sessionIdleMs: settings.limits.sessionIdle }, upstream);
  }
  const { startStdioProxy } = await import('../proxy/stdio-front.js');
  return startStdioProxy(
    context,
    { input: process.stdin, output: stdout, caller: { cohort: `${osUser()}@${hostname()}` } },
    upstream,
  );
}

function osUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in the password file.
    return String(process.getuid?.());
  }
}

async function shutDown({
  proxy,
  engine,
  reloader,
  telemetry,
}: {
  proxy?: Proxy;
  engine: Engine;
  reloader: Reloader;
  telemetry: Telemetry;
}): Promise<void> {
  const began = performance.now();
  const until = (markMs: number): number => Math.max(0, began + markMs - performance.now());
  setTimeout(() => process.exit(), EXIT_MS).unref();
  reloader.stop();
  await proxy?.drain(CALLS_END_MS);
  const closed = proxy?.close();
  const logged = engine.close(Math.min(SHADOW_GRACE_MS, until(SHADOWS_END_MS)));
  await within(until(LOG_ENDS_MS), logged);
  engine.unwatch();
  await Promise.all([telemetry.shutdown(), reloader.closeSources(), closed, logged]);
}
