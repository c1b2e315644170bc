// The flags that every command which reads audit events shares.
import { type Command, Option } from 'commander';
import { printable } from '../audit/printable.js';
import { checkKafkaSettings, DEFAULT_TOPIC, defaultLogFolder } from '../audit/settings.js';
import type { EventSource, ReadOptions } from '../audit/source.js';
import { loadSettings } from '../config/load.js';
import type { Settings } from '../config/settings.js';
import { ConfigError } from '../protocol/errors.js';
import type { KafkaSettings } from '../protocol/settings.js';

const PROGRESS_MS = 250;
const MAX_WARNINGS = 10;

export interface EventSourceFlags {
  config?: string;
  dir?: string;
  file?: string;
  kafka?: string;
  topic?: string;
  service?: string;
}

export interface ResolvedEventSource {
  source: EventSource;
  /** Warns of unreadable lines, and shows progress on a terminal. */
  options: ReadOptions;
  settings: Settings;
  /** The source, for people. */
  label: string;
  /** Clears the progress line. Returns how many lines were unreadable. */
  finish: () => number;
}

export function addEventSourceOptions(command: Command): Command {
  return command
    .option('-c, --config <file>', 'the config whose log is read, and whose TLS and SASL settings --kafka uses')
    .addOption(new Option('--dir <dir>', 'read a log folder').conflicts(['file', 'kafka', 'topic']))
    .addOption(new Option('--file <file>', 'read an export; - is standard input').conflicts(['kafka', 'topic']))
    .option('--kafka <brokers>', 'read from Kafka: HOST:PORT, separated by commas')
    .option('--topic <topic>', `the topic to read (default: the config's, else ${DEFAULT_TOPIC})`)
    .option('--service <name>', "only this service's events");
}

/** The config's Kafka settings, with the flags over them. */
export function kafkaFrom(flags: EventSourceFlags, { audit }: Settings): KafkaSettings {
  const brokers = flags.kafka?.split(/[\s,]+/).filter(Boolean) ?? audit.kafka?.brokers;
  if (brokers === undefined) throw new ConfigError('name the brokers with --kafka, or with audit.kafka in the config');
  const kafka = { ...audit.kafka, brokers, topic: flags.topic ?? audit.kafka?.topic ?? DEFAULT_TOPIC };
  try {
    checkKafkaSettings(kafka);
  } catch (error) {
    if (!(error instanceof ConfigError) || error.path[0] === 'sasl') throw error;
    throw new ConfigError(`${error.path[0] === 'topic' ? '--topic' : '--kafka'} ${error.reason}`);
  }
  return kafka;
}

/** Writes over one line of a terminal, and nothing to a pipe. */
export function createProgress(verb: string): { show: (count: number) => void; clear: () => void } {
  let shownMs = Date.now();
  let visible = false;
  return {
    show(count) {
      if (!process.stderr.isTTY || Date.now() - shownMs < PROGRESS_MS) return;
      process.stderr.write(`\r\x1b[K${verb} ${count.toLocaleString('en')} events…`);
      shownMs = Date.now();
      visible = true;
    },
    clear() {
      if (visible) process.stderr.write('\r\x1b[K');
      visible = false;
    },
  };
}

function locate(flags: EventSourceFlags, settings: Settings): { source: EventSource; label: string } {
  if (flags.file !== undefined) return { source: { file: flags.file }, label: flags.file };
  if (flags.kafka !== undefined || flags.topic !== undefined) {
    const kafka = kafkaFrom(flags, settings);
    return { source: { kafka }, label: `${kafka.topic} at ${kafka.brokers.join(',')}` };
  }
  const dir = flags.dir ?? settings.audit.dir ?? defaultLogFolder();
  return { source: { dir }, label: dir };
}

export function resolveEventSource(flags: EventSourceFlags): ResolvedEventSource {
  const settings = loadSettings(flags.config, process.env);
  const progress = createProgress('read');
  let unreadable = 0;
  const warn = (text: string): void => {
    progress.clear();
    process.stderr.write(`sightline: ${printable(text)}\n`);
  };
  return {
    ...locate(flags, settings),
    settings,
    options: {
      service: flags.service,
      onProgress: progress.show,
      onUnreadable(where, reason) {
        if (unreadable++ < MAX_WARNINGS) warn(`skipped ${where}: ${reason}`);
      },
    },
    finish() {
      progress.clear();
      if (unreadable > MAX_WARNINGS) warn(`skipped ${unreadable} unreadable lines in all`);
      return unreadable;
    },
  };
}
