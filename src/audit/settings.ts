import { isAbsolute, join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { ConfigError } from '../protocol/errors.js';
import { isArray } from '../protocol/json.js';
import type { AuditSettings, KafkaSettings } from '../protocol/settings.js';
import type { Capture } from './events.js';
import { sha256 } from './format.js';

export const DEFAULT_TOPIC = 'sightline.audit';
const MIN_SIZE = 16 * 1024;
const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512'] as const;

export interface ResolvedSettings {
  dir: string;
  capture: Capture;
  baggage: readonly string[];
  strict: boolean;
  maxSize: number;
  identity: 'pseudonym' | 'plain';
}

/** env-paths honours XDG variables only on Linux; someone who sets one elsewhere means it too. */
function userFolder(variable: string, kind: 'log' | 'config'): string {
  const base = process.env[variable];
  return base && isAbsolute(base) ? join(base, 'sightline') : envPaths('sightline', { suffix: '' })[kind];
}

export function defaultLogFolder(): string {
  return userFolder('XDG_STATE_HOME', 'log');
}

export function defaultKeyFolder(): string {
  return userFolder('XDG_CONFIG_HOME', 'config');
}

function oneOf<Choice extends string>(value: Choice, choices: readonly Choice[], ...path: string[]): Choice {
  if (!choices.includes(value)) throw new ConfigError(`must be one of ${choices.join(', ')}`, path);
  return value;
}

export function resolveSettings(settings: AuditSettings): ResolvedSettings {
  const { dir = defaultLogFolder(), baggage = [], strict = false, maxSize = 2 ** 30 } = settings;
  if (typeof dir !== 'string' || dir === '') throw new ConfigError('must be the path of a folder', ['dir']);
  if (typeof strict !== 'boolean') throw new ConfigError('must be true or false', ['strict']);
  if (typeof maxSize !== 'number' || !(maxSize >= MIN_SIZE)) {
    throw new ConfigError(`must be at least ${MIN_SIZE} bytes (16KiB)`, ['maxSize']);
  }
  if (!isArray(baggage) || baggage.length > 16 || baggage.some((key) => typeof key !== 'string' || key.length > 128)) {
    throw new ConfigError('must list at most 16 keys, of at most 128 characters each', ['baggage']);
  }
  return {
    dir: resolve(dir),
    capture: oneOf(settings.capture ?? 'findings', ['minimal', 'findings', 'payloads'], 'capture'),
    identity: oneOf(settings.identity ?? 'pseudonym', ['pseudonym', 'plain'], 'identity'),
    baggage,
    strict,
    maxSize,
  };
}

export function checkKafkaSettings({ brokers, topic = DEFAULT_TOPIC, sasl }: KafkaSettings): void {
  if (!isArray(brokers) || brokers.length === 0) throw new ConfigError('needs at least one HOST:PORT', ['brokers']);
  brokers.forEach((broker, index) => {
    const port = Number(/^[\w.-]+:(\d+)$/.exec(broker)?.[1]);
    if (!(port > 0 && port < 65536)) throw new ConfigError('must be HOST:PORT, with no scheme', ['brokers', index]);
  });
  if (!/^(?!\.\.?$)[\w.-]{1,249}$/.test(topic)) {
    throw new ConfigError('may hold only letters, digits, ".", "_" and "-", and at most 249 of them', ['topic']);
  }
  if (sasl === undefined) return;
  oneOf(sasl.mechanism, MECHANISMS, 'sasl', 'mechanism');
  for (const key of ['username', 'password'] as const) {
    if (typeof sasl[key] !== 'string' || sasl[key] === '') throw new ConfigError('must not be empty', ['sasl', key]);
  }
}

/** Names a set of brokers and a topic, whatever the brokers' order. */
export function destinationOf({ brokers, topic = DEFAULT_TOPIC }: KafkaSettings): string {
  const hosts = new Set(brokers.map((broker) => broker.toLowerCase()));
  return sha256(`${[...hosts].sort().join(',')}/${topic}`).slice(0, 16);
}
