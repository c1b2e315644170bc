import type { Settings } from '../config/settings.js';
import { parseHttpUrl } from '../config/units.js';
import { ConfigError } from '../protocol/errors.js';
import type { Upstream } from '../proxy/settings.js';

const RUNNERS =
  /^(?:node|npx|npm|pnpm|yarn|bun|bunx|deno|tsx|uv|uvx|pipx|python[\d.]*|sh|bash|env|docker|run|exec|dlx)$/;
const GENERIC = /^(?:index|main|cli|__main__|dist|build|lib|bin|src|\.{0,2})$/;

/** The upstream that the flags name, else the config's. */
export function resolveUpstream(url: string | undefined, commandLine: readonly string[], settings: Settings): Upstream {
  const configured = settings.upstream;
  const [command, ...args] = commandLine;
  if (url !== undefined && command !== undefined)
    throw new ConfigError('give either --upstream URL or -- COMMAND, not both');
  if (url !== undefined) {
    if (!parseHttpUrl(url)) throw new ConfigError('--upstream must be an http:// or https:// URL');
    // The config's credentials are for the config's server.
    const isSameServer = configured && 'url' in configured && new URL(configured.url).origin === new URL(url).origin;
    return { url, headers: isSameServer ? configured.headers : {} };
  }
  const own = configured && 'command' in configured ? configured : undefined;
  const inherited = Object.entries(process.env).filter(([name]) => !settings.credentialVariables.includes(name));
  const env = { ...Object.fromEntries(inherited), ...own?.env };
  if (command !== undefined) return { command, args, env };
  if (!configured) throw new ConfigError('no upstream: give -- COMMAND, --upstream URL, or upstream in the config');
  return 'url' in configured ? configured : { ...configured, env };
}

/** A name for the server behind `upstream`, such as `server-filesystem` for `npx -y @scope/server-filesystem@1`. */
export function serviceNameOf(upstream: Upstream): string {
  if ('url' in upstream) return new URL(upstream.url).hostname;
  const namesIn = (word: string): string[] =>
    word
      .replace(/(?<=\w)[@:][\w.^~-]+$/, '')
      .replace(/\.(?:[cm]?[jt]s|py|exe|cmd|sh)$/, '')
      .split(/[/\\]/);
  const words = [upstream.command, ...upstream.args];
  // What follows a flag may be its value, and so a secret.
  const candidates = words.filter(
    (word, index) =>
      /^[\w@./\\:][\w@./\\:^~-]*$/.test(word) && !/^-(?![ymi]$|-(?:yes|rm)$)/.test(words[index - 1] ?? ''),
  );
  const names = candidates.map((word) => namesIn(word).findLast((name) => !GENERIC.test(name)));
  return names.find((name) => name !== undefined && !RUNNERS.test(name)) ?? names[0] ?? 'sightline';
}
