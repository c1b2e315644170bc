import { ConfigError } from '../protocol/errors.js';
import type { PayloadShape, RemoteSettings } from '../protocol/settings.js';
import type { ChannelOptions } from './channel.js';
import type { Dialer } from './link.js';
import { openStdioChannel } from './stdio-channel.js';

/** An interceptor server behind an MCP SDK transport, such as one with OAuth or one in memory. */
export interface TransportSettings {
  /** Makes a new, unstarted transport for each connection. */
  transport: () => object | Promise<object>;
  payload?: PayloadShape;
}

export type Environment = Readonly<Record<string, string | undefined>>;

// prettier-ignore
const SAFE_VARIABLES = [
  'PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'TERM', 'LANG', 'LC_ALL', 'LC_CTYPE', 'TZ', 'TMPDIR',
  'XDG_CONFIG_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME',
  'APPDATA', 'LOCALAPPDATA', 'HOMEDRIVE', 'HOMEPATH', 'USERNAME', 'USERPROFILE', 'PATHEXT', 'COMSPEC', 'TEMP', 'TMP',
  'SYSTEMDRIVE', 'SYSTEMROOT', 'PROGRAMFILES',
];

/** The HTTP client and the MCP SDK are loaded only by a source that needs them. */
export function dialerFor(
  settings: RemoteSettings | TransportSettings,
  options: Omit<ChannelOptions, 'onLost'>,
  environment: Environment,
): Dialer {
  if ('command' in settings) {
    const env = { ...Object.fromEntries(SAFE_VARIABLES.map((name) => [name, environment[name]])), ...settings.env };
    return { kind: 'command', open: (onLost) => openStdioChannel({ ...settings, env }, { ...options, onLost }) };
  }
  if ('transport' in settings) {
    return {
      kind: 'transport',
      async open(onLost, signal) {
        const { openSdkChannel } = await import('./sdk-channel.js');
        return openSdkChannel(await settings.transport(), { ...options, onLost }, signal);
      },
    };
  }
  checkEndpoint(settings.endpoint);
  return {
    kind: 'endpoint',
    async open(onLost) {
      const { HttpChannel } = await import('./http-channel.js');
      return new HttpChannel(settings, { ...options, onLost });
    },
  };
}

/** Leaves out arguments, credentials and the query, any of which may be a secret. */
export function labelFor(settings: RemoteSettings | TransportSettings): string {
  if ('command' in settings) return `command: ${settings.command}`;
  if ('transport' in settings) return 'transport';
  const { origin, pathname } = checkEndpoint(settings.endpoint);
  return `endpoint: ${origin}${pathname}`;
}

function checkEndpoint(endpoint: string): URL {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new ConfigError('must be an http or https URL', ['endpoint']);
  return url;
}
