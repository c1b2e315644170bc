// The config file once it is checked: paths are absolute, durations are milliseconds and sizes are bytes.
import type { KeyPath } from '../protocol/errors.js';
import type { Hook, InterceptorConfig, InterceptorType, Mode, Phase, PriorityHint } from '../protocol/interceptor.js';
import type { AuditSettings, AuthSettings, Limits, ListenAddress, RemoteSettings } from '../protocol/settings.js';

export type UpstreamSettings =
  | { command: string; args: readonly string[]; env: Readonly<Record<string, string>>; cwd?: string }
  | { url: string; headers: Readonly<Record<string, string>> };

export interface EntrySettings {
  source: { builtin: string } | { module: string } | { remote: RemoteSettings };
  /** The source as written, without secrets, such as `module: ./policies.mjs`. */
  origin: string;
  name?: string;
  as?: string;
  type?: InterceptorType;
  mode?: Mode;
  failOpen?: boolean;
  timeout?: number;
  priorityHint?: PriorityHint;
  hooks?: readonly Hook[];
  config?: InterceptorConfig;
  /** `config`, and a command's arguments, with their credentials left out. */
  publicConfig?: InterceptorConfig;
  when?: { tools?: readonly string[]; exceptTools?: readonly string[]; principals?: readonly string[] };
  enforcePercent?: number;
  allReplies?: boolean;
  allowRename?: boolean;
  shadow?: { concurrency?: number; queue?: number; bytes?: number };
}

export interface Settings {
  /** Absent when running without a config. */
  file?: string;
  service?: string;
  upstream?: UpstreamSettings;
  listen?: ListenAddress;
  allowedHosts: readonly string[];
  allowedOrigins: readonly string[];
  auth?: AuthSettings;
  role: 'client' | 'server';
  timeout: number;
  onBlock: 'error' | 'tool-result';
  exposeInterceptors: boolean;
  limits: Limits & { sessionIdle: number };
  interceptors: readonly EntrySettings[];
  /** The file has the key, even if its list is empty. */
  listsInterceptors: boolean;
  /** By event name, with slashes. */
  routing?: Readonly<Record<string, Partial<Record<Phase, readonly string[]>>>>;
  telemetry: { endpoint?: string };
  audit: AuditSettings;
  /** Environment variables that the config used as credentials. The upstream child does not inherit them. */
  credentialVariables: readonly string[];
  /** `file:line` of a key, for error messages. */
  locate: (path: KeyPath) => string;
}
