import { dirname, resolve } from 'node:path';
import { ConfigError, underKey } from '../protocol/errors.js';
import { isArray, isObject, member } from '../protocol/json.js';
import type { AuditSettings, AuthSettings } from '../protocol/settings.js';
import { DEFAULT_SETTINGS } from './defaults.js';
import { readDocument } from './document.js';
import { commandPath, entrySettings } from './entries.js';
import { errorOf } from './issues.js';
import { located } from './located.js';
import { configSchema, type ConfigFile } from './schema.js';
import type { Settings, UpstreamSettings } from './settings.js';
import { expandVariables, withoutCredentials, type Environment } from './variables.js';

/** Reads and checks a config file. Throws a `ConfigError` that names the file, the line and the key. */
export function loadSettings(file: string | undefined, env: Environment): Settings {
  if (file === undefined) return DEFAULT_SETTINGS;
  const { value: written, locate } = readDocument(file);
  // An editor's half-written file must not be taken for a policy with no interceptors.
  if (written === null)
    throw new ConfigError(`${file}:1: the config is empty; to run no interceptor, write "interceptors: []"`);
  try {
    if (!isObject(written)) throw new ConfigError('the config must be a mapping of keys, such as "interceptors:"');
    const { value, credentials } = expandVariables(written, env);
    const checked = configSchema.safeParse(value);
    if (!checked.success) throw errorOf(checked.error.issues, configSchema);
    const { $schema, upstream, auth, limits, interceptors = [], routing, audit = {}, ...plain } = checked.data;
    const folder = dirname(resolve(file));
    const writtenEntries = isArray(written.interceptors) ? written.interceptors : [];
    return {
      ...DEFAULT_SETTINGS,
      ...plain,
      file,
      upstream: upstream && underKey(['upstream'], () => upstreamSettings(upstream, folder)),
      auth: auth && underKey(['auth'], () => authSettings(auth)),
      limits: { ...DEFAULT_SETTINGS.limits, ...limits },
      interceptors: interceptors.map((entry, index) => {
        const [config, args] = ['config', 'args'].map((key) => member(writtenEntries[index], key));
        const publicConfig = withoutCredentials(args === undefined ? config : { config, args }, env);
        return underKey(['interceptors', index], () => entrySettings(entry, folder, publicConfig));
      }),
      listsInterceptors: 'interceptors' in written,
      routing: routing && byEvent(routing),
      audit: auditSettings(audit, folder),
      credentialVariables: credentials,
      locate,
    };
  } catch (error) {
    throw located(error, locate);
  }
}

function byEvent<Phases>(routing: Record<string, Phases>): Record<string, Phases> {
  const routes = new Map<string, Phases>();
  for (const [key, phases] of Object.entries(routing)) {
    const event = eventOf(key);
    if (routes.has(event)) throw new ConfigError(`${event} appears twice, in two spellings`, ['routing', key]);
    routes.set(event, phases);
  }
  return Object.fromEntries(routes);
}

/** The SEP's sidecar spells `tools/call` as `tools.call`. */
function eventOf(key: string): string {
  if (key.includes('*')) throw new ConfigError('routing takes exact event names, not wildcards', ['routing', key]);
  return key.includes('/') ? key : key.replaceAll('.', '/');
}

function upstreamSettings(upstream: NonNullable<ConfigFile['upstream']>, folder: string): UpstreamSettings {
  const { command, args = [], env = {}, url, headers = {} } = upstream;
  const stray = (url === undefined ? ['headers'] : ['command', 'args', 'env']).find((key) => key in upstream);
  if (url === undefined && command === undefined) throw new ConfigError('needs command or url');
  if (stray) throw new ConfigError(`cannot be used with ${url === undefined ? 'command' : 'url'}`, [stray]);
  return url === undefined ? { command: commandPath(command ?? '', folder), args, env, cwd: folder } : { url, headers };
}

function authSettings(auth: NonNullable<ConfigFile['auth']>): AuthSettings {
  if (typeof auth === 'string') return auth;
  const { bearer, jwt } = auth;
  if (jwt && !bearer) return { jwt };
  if (!bearer || jwt) throw new ConfigError('needs either bearer or jwt');
  if (bearer.length === 0) throw new ConfigError('needs at least one token', ['bearer']);
  const repeat = bearer.findIndex(({ token }, index) => bearer.findIndex((other) => other.token === token) < index);
  if (repeat >= 0) throw new ConfigError('is the same as an earlier token', ['bearer', repeat, 'token']);
  return { bearer };
}

function auditSettings(audit: NonNullable<ConfigFile['audit']>, folder: string): AuditSettings {
  const path = (relative: string | undefined): string | undefined => relative && resolve(folder, relative);
  const { kafka } = audit;
  const brokers = kafka?.brokers.flatMap((list) => list.split(',').map((broker) => broker.trim())) ?? [];
  if (
    kafka &&
    (brokers.length === 0 || !brokers.every((broker) => /^\S+:\d+$/.test(broker) && !broker.includes('/')))
  ) {
    throw new ConfigError('must be a list of HOST:PORT', ['audit', 'kafka', 'brokers']);
  }
  const ssl =
    typeof kafka?.ssl === 'object'
      ? { ca: path(kafka.ssl.ca), cert: path(kafka.ssl.cert), key: path(kafka.ssl.key) }
      : kafka?.ssl;
  return {
    ...audit,
    dir: path(audit.dir),
    signingKey: path(audit.signingKey),
    kafka: kafka && { ...kafka, brokers, ssl },
  };
}
