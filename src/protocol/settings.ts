// Settings that the config file and the library share. Durations are milliseconds and sizes are bytes.

export interface Limits {
  messageSize: number;
  depth: number;
  sessions: number;
  inFlight: number;
}

export const DEFAULT_LIMITS: Limits = { messageSize: 64 * 1024 * 1024, depth: 256, sessions: 256, inFlight: 1024 };

export interface ListenAddress {
  host: string;
  port: number;
}

export type AuthSettings =
  | 'none'
  | 'passthrough'
  | { bearer: readonly { token: string; principal: string }[] }
  | { jwt: { jwksUri: string; issuer: string; audience: string } };

/** Where an HTTP front listens and whom it lets in. */
export interface FrontSettings {
  listen: ListenAddress;
  /** Unset is allowed only on loopback. */
  auth?: AuthSettings;
  /** `Host` values accepted beside the listening address. */
  allowedHosts: readonly string[];
  /** `Origin` values accepted beside loopback ones. */
  allowedOrigins: readonly string[];
}

export interface KafkaSettings {
  brokers: readonly string[];
  topic?: string;
  /** `ca`, `cert` and `key` are paths of PEM files. */
  ssl?: boolean | { ca?: string; cert?: string; key?: string };
  sasl?: { mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512'; username: string; password: string };
}

export interface AuditSettings {
  dir?: string;
  capture?: 'minimal' | 'findings' | 'payloads';
  /** The baggage keys to keep on events. */
  baggage?: readonly string[];
  strict?: boolean;
  maxSize?: number;
  identity?: 'pseudonym' | 'plain';
  /** The path of an Ed25519 private key in PEM. */
  signingKey?: string;
  digestKey?: string;
  kafka?: KafkaSettings;
}

export type PayloadShape = 'bare' | 'envelope' | 'exchange';

/** How to reach an interceptor server. */
export type RemoteSettings = { payload?: PayloadShape } & (
  | { command: string; args?: readonly string[]; env?: Readonly<Record<string, string>>; cwd?: string }
  | { endpoint: string; headers?: Readonly<Record<string, string>> }
);
