// Starts and stops the Node programs that the benchmark and the soak measure.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const CLI = here('../../../dist/cli/main.js');

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill()));

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function accepts(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });
}

/** Runs `node ARGS` with the probe in it. Given a `port`, waits until the program listens there. */
export async function startProgram(args, { env, port } = {}) {
  // Settings in the caller's shell must not send telemetry elsewhere or change a peer's defaults.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(OTEL|MCP_PROXY)_/.test(name));
  const child = spawn(process.execPath, ['--require', here('probe.cjs'), ...args], {
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ['pipe', port ? 'ignore' : 'pipe', 'pipe', 'ipc'],
  });
  running.add(child);
  let log = '';
  child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-1500)));
  child.stdin.on('error', () => {});
  const exited = once(child, 'exit').finally(() => running.delete(child));
  const death = () => new Error(`node ${args.join(' ')} ended or never listened:\n${log}`);

  const deadline = Date.now() + 60_000;
  while (port && !(await accepts(port))) {
    if (!running.has(child) || Date.now() > deadline) throw death();
    await sleep(4);
  }
  return {
    child,
    log: () => log,
    async ask(request) {
      if (!child.connected) throw death();
      child.send(request);
      const reply = await Promise.race([once(child, 'message'), exited.then(() => undefined)]);
      if (!reply) throw death();
      return reply[0];
    },
    /** Resolves to the exit code, which is null if the program had to be killed. */
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      const timer = setTimeout(() => child.kill('SIGKILL'), 15_000);
      const [code] = await exited;
      clearTimeout(timer);
      return code;
    },
  };
}
