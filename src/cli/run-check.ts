import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { resolveKafka } from '../audit/kafka/target.js';
import { loadKeys } from '../audit/keys.js';
import { printable } from '../audit/printable.js';
import { resolveSettings } from '../audit/settings.js';
import { configWarningsOf } from '../chain/policy-warnings.js';
import { Policy } from '../chain/policy.js';
import { inConfig } from '../config/located.js';
import type { Settings } from '../config/settings.js';
import { createGate } from '../http/gate.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import { silentLogger } from '../protocol/logger.js';
import { plural } from '../protocol/plural.js';
import type { AuditSettings } from '../protocol/settings.js';
import { loadEntries, type LoadedEntries } from './entries.js';
import { createLogger } from './logger.js';
import { describePolicy } from './policy-text.js';
import { shutdownSignal } from './process.js';
import { readSettings } from './settings.js';

/** Exits 1 when a source cannot be reached or read, and 2 when the config does not fit what was found. */
export async function runCheck(file: string | undefined): Promise<void> {
  const settings = await readSettings(file);
  const { listen } = settings;
  if (listen) inConfig(settings, () => createGate({ ...settings, listen }));
  inConfig(settings, () => underKey(['audit'], () => checkAudit(settings.audit)));
  void shutdownSignal().then(() => process.exit(1));
  const loaded = await loadEntries(settings, { logger: createLogger('silent') });
  try {
    await check(settings, loaded);
  } finally {
    await loaded.close();
  }
}

async function check(settings: Settings, loaded: LoadedEntries): Promise<void> {
  await loaded.discovered();
  let policy: Policy;
  try {
    policy = new Policy(loaded.policy);
  } catch (error) {
    throw loaded.locate(error);
  }
  const standIns = policy.links.flatMap(({ standIn, entry }) =>
    standIn ? [{ ...standIn, origin: entry.origin }] : [],
  );
  const unreadable = [...loaded.sources.values()].flatMap(({ source }) =>
    source.unreadable.map(
      ({ name, reason }) => `${source.label} has a descriptor that cannot be read (${name ?? 'no name'}): ${reason}`,
    ),
  );
  const errors = [
    ...standIns.map((each) => `${each.origin} cannot be ${each.awaited ? 'reached' : 'used'}: ${each.reason()}`),
    ...unreadable,
  ];
  const warnings = configWarningsOf(policy);
  const lines = [
    ...describePolicy(policy, settings.role),
    ...warnings.map((warning) => `warning: ${warning}`),
    ...errors.map((error) => `error: ${error}`),
    ...(errors.length === 0
      ? [
          `${settings.file ?? 'The default config'} is valid: ${plural(policy.links.length, 'interceptor')}, policy ${policy.hash}.`,
        ]
      : []),
  ];
  // Names and reasons come from other servers.
  process.stdout.write(`${lines.map(printable).join('\n')}\n`);
  if (errors.length > 0) process.exitCode = standIns.some(({ awaited }) => !awaited) ? 2 : 1;
}

/** What opening the log would refuse, without opening it. */
function checkAudit(audit: AuditSettings): void {
  const { dir } = resolveSettings(audit);
  underKey(['kafka'], () => audit.kafka && resolveKafka(audit.kafka));
  if (audit.signingKey !== undefined) loadKeys(audit, silentLogger);
  let existing = dir;
  while (!existsSync(existing)) existing = dirname(existing);
  if (!statSync(existing).isDirectory()) throw new ConfigError(`${existing} is not a folder`, ['dir']);
  try {
    accessSync(existing, constants.W_OK);
  } catch {
    throw new ConfigError(`cannot write to ${existing}`, ['dir']);
  }
}
