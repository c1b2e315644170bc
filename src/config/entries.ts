import { isAbsolute, resolve } from 'node:path';
import { ConfigError } from '../protocol/errors.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import { PHASES, type InterceptorConfig } from '../protocol/interceptor.js';
import type { EntryFile } from './schema.js';
import type { EntrySettings } from './settings.js';

const SOURCES = ['builtin', 'module', 'command', 'endpoint'] as const;
const NEEDS = { args: ['command'], env: ['command'], headers: ['endpoint'], payload: ['command', 'endpoint'] } as const;

export function entrySettings(entry: EntryFile, folder: string, publicConfig: unknown): EntrySettings {
  const { builtin, module, command, endpoint, args, env, headers, payload, transport, hooks, ...policy } = entry;
  const [kind, second] = SOURCES.filter((key) => entry[key] !== undefined);
  if (!kind) throw new ConfigError('needs one of builtin, module, command or endpoint');
  if (second) throw new ConfigError(`cannot be used with ${kind}: an entry has one source`, [second]);
  for (const [key, kinds] of Object.entries<readonly string[]>(NEEDS)) {
    if (key in entry && !kinds.includes(kind))
      throw new ConfigError(`goes with ${kinds.join(' or ')}, not with ${kind}`, [key]);
  }
  if (transport && (transport === 'remote') !== (kind === 'endpoint'))
    throw new ConfigError(`does not fit ${kind}`, ['transport']);

  const common = {
    ...policy,
    publicConfig: publicConfig as InterceptorConfig | undefined,
    hooks: hooks?.flatMap(({ events, phase }) =>
      (phase === 'both' ? PHASES : [phase]).map((each) => ({ events: events.map(withSlash), phase: each })),
    ),
  };
  if (builtin !== undefined) return { ...common, source: { builtin }, origin: `builtin: ${builtin}` };
  if (module !== undefined)
    return { ...common, source: { module: resolve(folder, module) }, origin: `module: ${module}` };
  if (endpoint !== undefined) {
    const { origin, pathname } = new URL(endpoint);
    return { ...common, source: { remote: { endpoint, headers, payload } }, origin: `endpoint: ${origin}${pathname}` };
  }
  const remote = { command: commandPath(command ?? '', folder), args, env, cwd: folder, payload };
  // Arguments may hold secrets, so only a script's name helps to tell two `node` or `python` commands apart.
  const script = args?.find((arg) => /^[\w./\\-]+\.(?:[cm]?[jt]s|py)$/.test(arg));
  return { ...common, source: { remote }, origin: `command: ${[command, script].join(' ').trim()}` };
}

/** A path is relative to the config file. A bare name is looked up on PATH. */
export function commandPath(command: string, folder: string): string {
  return !isAbsolute(command) && /[/\\]|\.(?:[cm]?js|py)$/.test(command) ? resolve(folder, command) : command;
}

/** Routing's spelling, `tools.call`, works in hooks too. */
function withSlash(event: string): string {
  const slashed = event.replace('.', '/');
  return SEP_EVENTS.has(slashed) ? slashed : event;
}
