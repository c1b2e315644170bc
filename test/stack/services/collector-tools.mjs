// What the Collector, Jaeger and Prometheus have in common: a build cache, free ports and a supervised process.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

// Tests replace HOME, so the account's own home is asked for.
const home = userInfo().homedir;
export const CACHE = process.env.SIGHTLINE_TEST_CACHE ?? join(home, '.cache', 'sightline-tests');

export function run(command, args, options = {}) {
  return promisify(execFile)(command, args, { maxBuffer: 64 * 2 ** 20, ...options });
}

/** Runs `go` in `cwd`. Optimisation and debug data are off, since compiling takes far longer than the tests run. */
export function go(cwd, ...args) {
  const GOFLAGS = `-mod=mod -buildvcs=false '-gcflags=all=-N -l -dwarf=false' '-ldflags=-s -w'`;
  const env = { ...process.env, HOME: home, XDG_CONFIG_HOME: '', CGO_ENABLED: '0', GOGC: '400', GOFLAGS };
  return run('go', args, { cwd, env });
}

/** The path of a cached program. When it is missing, `build(folder, output)` makes it in a scratch folder. */
export async function cachedProgram(name, build) {
  const program = join(CACHE, name);
  if (existsSync(program)) return program;
  mkdirSync(CACHE, { recursive: true });
  const folder = mkdtempSync(`${program}.build-`);
  try {
    await build(folder, join(folder, 'program'));
    renameSync(join(folder, 'program'), program);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  return program;
}

/** Distinct free loopback addresses, as `127.0.0.1:port`. */
export async function freeAddresses(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const addresses = servers.map((server) => `127.0.0.1:${server.address().port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses;
}

/** Starts a server and waits until `readyUrl` answers 200. */
export async function startProgram(program, args, { readyUrl, env }) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  let ended = false;
  const keep = (chunk) => (output = (output + chunk).slice(-65_536));
  child.stdout.on('data', keep);
  child.stderr.on('data', keep);
  child.on('error', keep);
  const closed = new Promise((resolve) => child.on('close', resolve)).then(() => (ended = true));
  const stop = async () => {
    child.kill('SIGKILL');
    await closed;
  };

  for (const deadline = Date.now() + 90_000; !ended && Date.now() < deadline; await sleep(100)) {
    const response = await fetch(readyUrl, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    await response?.body?.cancel();
    if (response?.ok) return { pid: child.pid, output: () => output, stop };
  }
  await stop();
  throw new Error(`${program} did not become ready:\n${output}`);
}
