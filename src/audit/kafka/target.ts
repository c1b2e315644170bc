import { ConfigError } from '../../protocol/errors.js';
import type { KafkaSettings } from '../../protocol/settings.js';
import { readPem } from '../keys.js';
import { checkKafkaSettings, DEFAULT_TOPIC, destinationOf } from '../settings.js';

/** Checked Kafka settings, with the PEM files read. */
export interface KafkaTarget {
  brokers: string[];
  topic: string;
  destination: string;
  /** PEM text. */
  ssl: { ca?: string; cert?: string; key?: string } | undefined;
  sasl: KafkaSettings['sasl'];
}

function resolveSsl(ssl: KafkaSettings['ssl']): KafkaTarget['ssl'] {
  if (!ssl) return undefined;
  if (ssl === true) return {};
  if ((ssl.cert === undefined) !== (ssl.key === undefined)) throw new ConfigError('needs both cert and key', ['ssl']);
  const pems: NonNullable<KafkaTarget['ssl']> = {};
  for (const name of ['ca', 'cert', 'key'] as const) {
    const path = ssl[name];
    if (path === undefined) continue;
    pems[name] = readPem(path, 'ssl', name);
    if (!pems[name].includes('-----BEGIN ')) throw new ConfigError(`${path} is not a PEM file`, ['ssl', name]);
  }
  return pems;
}

export function resolveKafka(settings: KafkaSettings): KafkaTarget {
  checkKafkaSettings(settings);
  const { brokers, topic = DEFAULT_TOPIC, ssl, sasl } = settings;
  return { brokers: [...brokers], topic, destination: destinationOf(settings), ssl: resolveSsl(ssl), sasl };
}
