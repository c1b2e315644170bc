// A proxy with a real broker: idle cost, memory through an outage, and the speed of draining and verifying. Linux only.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { startKafka } from '../stack/services/kafka.mjs';

const SLICE_MS = 5000;
const IDLE_SLICES = 6;
const ROUNDS = 8;
const CALLS_A_ROUND = 25_000;
const CLI = 'dist/cli/main.js';
const home = mkdtempSync(join(tmpdir(), 'sightline-bench-'));
process.env.XDG_CONFIG_HOME = home;
const [dir, config] = [join(home, 'audit'), join(home, 'sightline.yaml')];
const rate = (count, ms) => Math.round((count / ms) * 1000).toLocaleString('en');

const cpuMs = (pid) =>
  readdirSync(`/proc/${pid}/task`)
    .map((task) => parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')) / 1e6)
    .reduce((sum, ms) => sum + ms);
const logMb = () =>
  Math.round(readdirSync(dir).reduce((sum, name) => sum + statSync(join(dir, name)).size, 0) / 2 ** 20);

// Loaded into the proxy. What is live after a full collection shows a leak; RSS also shows V8 sizing its heap.
const PROBE = `process.on('SIGUSR2', () => {
  const { rss } = process.memoryUsage();
  gc();
  setImmediate(() => {
    gc();
    const { heapUsed, external } = process.memoryUsage();
    process.send({ rss, live: heapUsed + external });
  });
});
process.channel.unref();`;

async function memoryMb(child) {
  child.kill('SIGUSR2');
  const [{ rss, live }] = await once(child, 'message');
  return { rss: rss / 2 ** 20, live: live / 2 ** 20 };
}

function startProxy() {
  const probe = ['--expose-gc', '--import', `data:text/javascript,${encodeURIComponent(PROBE)}`];
  const args = [...probe, CLI, 'proxy', '--config', config, '--', process.execPath, 'test/support/puppet-server.mjs'];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'ignore', 'ipc'] });
  const answers = createInterface({ input: child.stdout });
  let id = 0;
  // The test server remembers every request except those for this tool, whose answer is then small and constant.
  const send = () =>
    child.stdin.write(`{"jsonrpc":"2.0","id":${++id},"method":"tools/call","params":{"name":"seen"}}\n`);
  const call = (count) =>
    new Promise((resolve) => {
      const last = id + count;
      answers.removeAllListeners('line').on('line', () => (--count === 0 ? resolve() : id < last && send()));
      while (id < last && count - (last - id) < 32) send();
    });
  return { child, call };
}

async function timed(...args) {
  const started = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, 'audit', ...args, '--config', config]);
  return { stdout, ms: performance.now() - started };
}

const broker = await startKafka();
const interceptors = [{ builtin: 'pii-redactor' }, { builtin: 'secret-scanner' }];
writeFileSync(config, JSON.stringify({ interceptors, audit: { dir, kafka: { brokers: broker.brokers } } }));
const { child, call } = startProxy();
try {
  await call(10);
  // Past the start-up work and the first checkpoint.
  await sleep(12_000);
  const cursor = readdirSync(dir).find((name) => name.endsWith('.cursor'));
  if (JSON.parse(readFileSync(join(dir, cursor), 'utf8')).offset === 0) throw new Error('the proxy never connected');
  const shares = [];
  while (shares.length < IDLE_SLICES) {
    const before = cpuMs(child.pid);
    await sleep(SLICE_MS);
    shares.push((100 * (cpuMs(child.pid) - before)) / SLICE_MS);
  }
  const idle = shares.reduce((sum, share) => sum + share) / IDLE_SLICES;
  const slices = shares.map((share) => share.toFixed(2)).join(', ');
  console.log(`idle connected proxy: ${idle.toFixed(2)}% of a core; every 5 s: ${slices} (target: under 0.5%)`);

  await broker.kill();
  const samples = [];
  for (let round = 0; round < ROUNDS; round++) {
    await call(CALLS_A_ROUND);
    samples.push({ backlog: logMb(), ...(await memoryMb(child)) });
  }
  const row = (key, digits) => samples.map((sample) => sample[key].toFixed(digits).padStart(6)).join('');
  console.log(`in an outage, backlog on disk, MB: ${row('backlog', 0)}`);
  console.log(`      live after a collection, MB: ${row('live', 1)} (target: flat)`);
  console.log(`           resident before it, MB: ${row('rss', 0)} (target: flat)`);
  child.stdin.end();
  await once(child, 'exit');

  await broker.restart();
  const ship = await timed('ship');
  const shipped = Number(/Shipped ([\d,]+)/.exec(ship.stdout)[1].replaceAll(',', ''));
  console.log(`drain ${shipped} events: ${rate(shipped, ship.ms)} events/s, start-up included (target: 20,000)`);
  const verify = await timed('verify', '--json', '--kafka', broker.brokers.join());
  const { events } = JSON.parse(verify.stdout);
  if (events < 2 * ROUNDS * CALLS_A_ROUND) throw new Error(`only ${events} events reached the topic`);
  console.log(`verify the topic: ${rate(events, verify.ms)} events/s, start-up included (target: 50,000)`);
} finally {
  child.kill();
  await broker.stop();
  rmSync(home, { recursive: true, force: true });
}
