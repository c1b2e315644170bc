// A bad day: `node test/bench/soak.mjs [--calls 500000] [--minutes 60]`. Needs Linux, Java and Maven, and Go.
// Three proxies share a log folder and a topic. Sessions open and close while the upstream, a remote interceptor, the
// Collector and Kafka each crash and return. Exits 1 unless every check holds within the time.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startKafka } from '../stack/services/kafka.mjs';
import { entry, privateFolders, trivial } from './proxy/subjects.mjs';
import { checkNothingLeaked, describeHoldings, eventually, holdings, summarise, verify } from './soak/checks.mjs';
import { startLane } from './soak/lane.mjs';
import { startCollector, startInterceptorServer, startUpstream } from './soak/parts.mjs';
import { isRunning } from './soak/processes.mjs';

const { values: flags } = parseArgs({
  options: { calls: { type: 'string', default: '500000' }, minutes: { type: 'string', default: '60' } },
});
const [calls, minutes] = [Number(flags.calls), Number(flags.minutes)];
if (!(calls >= 3000 && calls <= 1e6 && minutes > 0 && minutes <= 600)) {
  console.error('--calls takes 3000 to 1000000, and --minutes up to 600');
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), 'sightline-soak-'));
const dir = join(folder, 'audit');
const running = [];
const keep = (part) => (running.unshift(part), part);
const report = (text) => console.log(`${process.uptime().toFixed(0).padStart(4)} s  ${text}`);

async function startLanes({ upstream, remote, collector, kafka }) {
  const hooks = [{ events: ['tools/call'], phase: 'request' }];
  const config = {
    interceptors: [...trivial(4), entry('allow', { mode: 'audit' }), { endpoint: remote.url, hooks, timeout: '30s' }],
    timeout: '45s',
    telemetry: { endpoint: collector.endpoint },
    audit: { dir, maxSize: 16 * 2 ** 30, kafka: { brokers: kafka.brokers } },
  };
  const lanes = [
    { name: 'http-to-stdio', front: 'http' },
    { name: 'http-to-http', front: 'http', upstreamUrl: upstream.url },
    { name: 'stdio-to-http', front: 'stdio', upstreamUrl: upstream.url },
  ];
  return Promise.all(lanes.map((lane) => startLane({ ...lane, folder, config }).then(keep)));
}

async function liveThrough(lanes, { upstream, remote, collector, kafka }) {
  const outages = [
    { name: 'the upstream', part: upstream, refuses: true, crashesChildren: true },
    { name: 'the remote interceptor', part: remote, refuses: true },
    { name: 'the Collector', part: collector },
    { name: 'Kafka', part: { crash: kafka.kill, restore: kafka.restart } },
  ];
  const share = Math.ceil(calls / lanes.length / (1 + 3 * outages.length));
  const stage = async (name, { mayRefuse = false, midway } = {}) => {
    const refused = await Promise.all(lanes.map((lane) => lane.run(share, () => midway?.(lane))));
    const held = await Promise.all(lanes.map(holdings));
    const heaps = held.map(({ heap }) => (heap / 2 ** 20).toFixed(1)).join(', ');
    report(`${name.padEnd(44)} errors ${refused.join(', ').padEnd(20)} heap MiB ${heaps}`);
    for (const [index, lane] of lanes.entries()) {
      assert(mayRefuse || refused[index] === 0, `${lane.name}, ${name}: ${JSON.stringify(lane.lastError)}`);
    }
    return { refused, held };
  };

  const { held: warm } = await stage('all is well');
  for (const { name, part, refuses, crashesChildren } of outages) {
    let crashed;
    // The first lane to get halfway sets it off, so that every lane has calls in flight.
    const crash = (lane) => {
      if (crashesChildren) lane.crashChildren();
      return (crashed ??= part.crash());
    };
    const { refused } = await stage(`${name} crashes`, { mayRefuse: refuses, midway: crash });
    assert(!refuses || refused.every((count) => count > 0), `calls went through without ${name}`);
    let restored;
    await stage(`${name} is down, and returns`, { mayRefuse: refuses, midway: () => (restored ??= part.restore()) });
    await Promise.all(lanes.map((lane) => lane.recover()));
    await stage(`${name} is back`);
  }
  return warm;
}

async function checkRecords(lanes, kafka) {
  const env = { ...process.env, ...privateFolders(folder) };
  const sources = [
    ['--dir', dir],
    ['--kafka', kafka.brokers.join()],
  ];
  await Promise.all(sources.map((source) => verify(source, env)));
  const [onDisk, inKafka] = await Promise.all(sources.map((source) => summarise(source, env)));
  const answered = Object.fromEntries(lanes.map(({ name, totals }) => [name, totals.answered]));
  assert.deepEqual(onDisk.answered, answered, `the log records ${JSON.stringify(onDisk.answered)} answers`);
  assert.deepEqual(inKafka, onDisk);
  const events = Object.values(onDisk.streams).reduce((sum, stream) => sum + stream.events, 0);
  report(`audit verify passes on disk and on Kafka, which hold the same ${events} events`);
}

async function soak() {
  const parts = {
    kafka: keep(await startKafka()),
    collector: keep(await startCollector(folder)),
    upstream: keep(await startUpstream()),
    remote: keep(await startInterceptorServer(folder)),
  };
  const lanes = await startLanes(parts);
  const idle = await Promise.all(lanes.map(holdings));
  report(`started ${lanes.map(({ name }) => name).join(', ')}`);
  const warm = await liveThrough(lanes, parts);

  for (const [index, lane] of lanes.entries()) {
    const { name, totals } = lane;
    await eventually(async () => assert(await parts.collector.hasHeardFrom(name), `${name} exports nothing any more`));
    const now = await eventually(() => checkNothingLeaked(lane, { idle: idle[index], warm: warm[index] }));
    report(`${name}: ${totals.answered} results and ${totals.refused} errors, ${totals.sessions} sessions`);
    report(`  warm: ${describeHoldings(warm[index])}`);
    report(`  last: ${describeHoldings(now)}`);
  }
  for (const lane of lanes) {
    assert.equal(await lane.stop(), 0, `${lane.name} did not end cleanly:\n${lane.program.log()}`);
    assert.deepEqual([...lane.childrenSeen].filter(isRunning), [], `children outlived ${lane.name}`);
  }
  await checkRecords(lanes, parts.kafka);
  const total = lanes.reduce((sum, { totals }) => sum + totals.answered + totals.refused, 0);
  report(`passed: each of ${total} calls was answered exactly once`);
}

const overtime = new Promise((_, reject) => setTimeout(reject, minutes * 60_000, new Error('out of time')));
const failure = await Promise.race([soak(), overtime]).catch((error) => error);
if (failure)
  console.error(failure, ...running.map((part) => (part.program ? `\n${part.name}:\n${part.program.log()}` : '')));
for (const part of running) await (part.program ?? part).stop();
rmSync(folder, { recursive: true, force: true });
process.exit(failure ? 1 : 0);
