import { ConfigError } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;

export interface Destination {
  readonly protocol: (typeof PROTOCOLS)[number];
  /** Absent when the OTLP exporter was asked for by name alone: it then uses its own default. */
  readonly url?: string;
}

/** An empty variable counts as unset. */
export function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function positiveVariable(env: Environment, name: string, fallback: number): number {
  const value = Number(variable(env, name) ?? fallback);
  if (Number.isInteger(value) && value > 0 && value < 2 ** 31) return value;
  throw new ConfigError(`${name} must be a whole number above zero`);
}

/** Where a signal goes, if anywhere. The standard variables win over the config's `endpoint`. */
export function destinationOf(
  signal: 'traces' | 'metrics',
  { env, endpoint, logger }: { env: Environment; endpoint?: string; logger: Logger },
): Destination | undefined {
  if (variable(env, 'OTEL_SDK_DISABLED')?.toLowerCase() === 'true') return undefined;
  const upper = signal.toUpperCase();

  const chooser = `OTEL_${upper}_EXPORTER`;
  const exporters = variable(env, chooser)
    ?.toLowerCase()
    .split(/\s*,\s*/);
  if (exporters?.some((name) => name !== 'otlp' && name !== 'none'))
    logger.warn({ variable: chooser }, 'only the exporters otlp and none are supported; the others are ignored');
  if (exporters && (exporters.includes('none') || !exporters.includes('otlp'))) return undefined;

  const own = `OTEL_EXPORTER_OTLP_${upper}_ENDPOINT`;
  const source = [own, 'OTEL_EXPORTER_OTLP_ENDPOINT'].find((name) => variable(env, name));
  const address = source ? variable(env, source) : endpoint;
  if (address === undefined && !exporters) return undefined;

  const protocol = protocolOf(env, upper);
  if (address === undefined) return { protocol };
  // The exporters would fall back to localhost. The value stays out of the message, as it may hold a credential.
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new ConfigError(`${source ?? 'telemetry.endpoint'} must be an http:// or https:// URL`);
  const url = new URL(address);
  if (source !== own && protocol !== 'grpc') url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${signal}`;
  return { protocol, url: url.href };
}

function protocolOf(env: Environment, signal: string): Destination['protocol'] {
  const names = [`OTEL_EXPORTER_OTLP_${signal}_PROTOCOL`, 'OTEL_EXPORTER_OTLP_PROTOCOL'];
  const source = names.find((name) => variable(env, name));
  if (!source) return 'http/protobuf';
  const protocol = PROTOCOLS.find((known) => known === variable(env, source)?.toLowerCase());
  if (!protocol) throw new ConfigError(`${source} must be one of ${PROTOCOLS.join(', ')}`);
  return protocol;
}
