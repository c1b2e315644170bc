import { statSync } from 'node:fs';
import type { Command } from 'commander';
import { plural } from '../../protocol/plural.js';
import { resolveKafka } from '../../audit/kafka/target.js';
import { DEFAULT_TOPIC, defaultLogFolder } from '../../audit/settings.js';
import { loadSettings } from '../../config/load.js';
import { ConfigError, underKey } from '../../protocol/errors.js';
import { createProgress, type EventSourceFlags, kafkaFrom } from '../event-source.js';

async function ship(flags: EventSourceFlags & { all?: boolean }): Promise<void> {
  const settings = loadSettings(flags.config, process.env);
  const kafka = kafkaFrom(flags, settings);
  const target = underKey(['audit', 'kafka'], () => resolveKafka(kafka));
  const named = flags.dir ?? settings.audit.dir;
  const dir = named ?? defaultLogFolder();
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw new ConfigError(`${dir} is not a folder`);
  // All of a user's proxies share the default folder, and some of their logs were never meant to leave it.
  const also = flags.all ? 'all' : named === undefined ? 'none' : 'local';
  const progress = createProgress('shipped');
  const { shipBacklog } = await import('../../audit/kafka/ship-backlog.js');
  const options = { dir, target, also, service: flags.service, onProgress: progress.show } as const;
  const { events, streams, running, elsewhere, damagedLines } = await shipBacklog(options).finally(progress.clear);
  const lines = [
    `Shipped ${plural(events, 'event')} of ${plural(streams, 'stream')} to ${target.topic}.`,
    running > 0 && `Left ${plural(running, 'stream')} still being written.`,
    elsewhere > 0 &&
      `Left ${plural(elsewhere, 'stream')} not written for these brokers and topic; --all sends those too.`,
    damagedLines > 0 && `Passed over ${plural(damagedLines, 'damaged line')}; run "sightline audit verify".`,
  ];
  process.stdout.write(`${lines.filter(Boolean).join('\n')}\n`);
  if (damagedLines > 0) process.exitCode = 1;
}

export function registerShip(audit: Command): void {
  audit
    .command('ship')
    .description('Send Kafka what is still only on disk, then exit.')
    .option('-c, --config <file>', 'the config that names the log and the brokers')
    .option('--dir <dir>', 'the log folder')
    .option('--kafka <brokers>', 'HOST:PORT, separated by commas')
    .option('--topic <topic>', `the topic to write (default: the config's, else ${DEFAULT_TOPIC})`)
    .option('--service <name>', "only this service's streams")
    .option('--all', 'also send streams that were written for other brokers or another topic')
    .action(ship);
}
