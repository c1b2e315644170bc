// Puts the proxy in front of a real server, with stdio or HTTP on either side.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const CLI = here('../../../dist/cli/main.js');
const SERVER = here('server.mjs');

/** What `stamp.mjs` leaves. */
export const SEEN = 'seen é';
export const PAIRINGS = [
  { front: 'stdio', back: 'stdio' },
  { front: 'stdio', back: 'http' },
  { front: 'http', back: 'stdio' },
  { front: 'http', back: 'http' },
];

async function startListening(args, stream, urlIn) {
  const child = spawn(process.execPath, args, { env: { ...process.env, SIGHTLINE_LOG_LEVEL: 'info' } });
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const url = await new Promise((resolve, reject) => {
    createInterface({ input: child[stream] }).on('line', (line) => urlIn(line) && resolve(urlIn(line)));
    exited.then(() => reject(new Error(`ended before it listened:\n${log}`)), reject);
  });
  return { url, stop: () => (child.kill(), exited) };
}

export const startHttpServer = () => startListening([SERVER, '--http'], 'stdout', (line) => line);

/**
 * Gives the `url` of an HTTP front, or the `launch` settings with which a client starts a stdio one.
 * `server` holds the arguments for `node` that start a stdio upstream.
 */
export async function startPairing({ front, back }, { module = 'stamp.mjs', server = [SERVER] } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'sightline-peers-'));
  const [config, auditDir] = [join(folder, 'config.json'), join(folder, 'audit')];
  writeFileSync(config, JSON.stringify({ interceptors: [{ module: here(module) }], audit: { dir: auditDir } }));
  const upstream = back === 'http' ? await startHttpServer() : undefined;
  const args = [CLI, 'proxy', '--config', config];
  if (front === 'http') args.push('--listen', '127.0.0.1:0');
  args.push(...(upstream ? ['--upstream', upstream.url] : ['--', process.execPath, ...server]));

  let proxy;
  const stop = async () => {
    await proxy?.stop();
    await upstream?.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  const urlIn = (line) => line.includes('"listening"') && JSON.parse(line).url;
  try {
    if (front === 'http') proxy = await startListening(args, 'stderr', urlIn);
  } catch (error) {
    await stop();
    throw error;
  }
  const { XDG_CONFIG_HOME, XDG_STATE_HOME } = process.env;
  const env = { XDG_CONFIG_HOME, XDG_STATE_HOME, SIGHTLINE_LOG_LEVEL: 'error' };
  return { url: proxy?.url, launch: { command: process.execPath, args, env }, auditDir, stop };
}
