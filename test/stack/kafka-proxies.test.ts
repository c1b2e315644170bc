import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { CloudEvent } from 'cloudevents';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { readEvents } from '../../src/audit/index.js';
import {
  collect,
  eventsOf,
  expectValid,
  fileOf,
  keyPair,
  linesOf,
  ofKind,
  scratch,
  segmentsOf,
} from '../audit/logs.js';
import { runCli, startProxy, until } from '../support/cli.js';
import { startKafka } from './services/kafka.mjs';

const PATIENCE_MS = 180_000;
const IN_FLIGHT = 32;
const { signingKey, publicPem } = keyPair();
const policies = `[{ name: 'gate', type: 'validation', hooks: [{ events: ['tools/call'], phase: 'request' }], handler: () => ({ valid: true }) }]`;
let broker;

beforeAll(async () => void (broker = await startKafka()));
afterAll(() => broker?.stop());

function deployment() {
  const [dir, kafka] = [scratch(), { brokers: broker.brokers, topic: `audit-${randomUUID()}` }];
  const config = { audit: { dir, signingKey, kafka } };
  return {
    dir,
    kafka,
    start: () => startProxy({ config, policies }),
    flags: ['--kafka', kafka.brokers[0], '--topic', kafka.topic],
  };
}

async function verify(...flags) {
  const { code, stdout, stderr } = await runCli(['audit', 'verify', '--json', '--key', fileOf(publicPem), ...flags]);
  expect(stderr).toBe('');
  return { code, ...JSON.parse(stdout) };
}

/** Keeps calls in flight until `count` are answered. Each has its own trace id, by which its events are found. */
function drive(proxy, count) {
  const traceIds = [];
  const send = () => {
    const traceId = randomUUID().replaceAll('-', '');
    const _meta = { traceparent: `00-${traceId}-00f067aa0ba902b7-01` };
    proxy.send({
      id: traceIds.push(traceId) - 1,
      method: 'tools/call',
      params: { name: 'echo', arguments: {}, _meta },
    });
  };
  const topUp = () => {
    while (traceIds.length < Math.min(count, proxy.lines.length + IN_FLIGHT)) send();
  };
  proxy.child.stdout.on('data', topUp);
  topUp();
  return {
    reach: (answers) => until(() => proxy.lines.length >= answers, PATIENCE_MS),
    extend(more) {
      count += more;
      topUp();
    },
    // A kill can cut the last line short.
    answered: () =>
      proxy.lines.filter((line) => /"result".*\}$/.test(line)).map((line) => traceIds[/"id":(\d+)/.exec(line)[1]]),
  };
}

it('has the decisions of 20,000 answered calls on the topic, though the broker and a proxy are killed', async () => {
  const { dir, kafka, start, flags } = deployment();
  const [steady, doomed] = [start(), start()];
  const loads = [drive(steady, 6000), drive(doomed, 5000)];
  await until(async () => (await collect(readEvents({ kafka })).catch(() => [])).length > 1000, PATIENCE_MS);
  loads[0].extend(4000);
  await broker.kill();
  loads[1].extend(Infinity);
  await loads[1].reach(7100);
  doomed.child.kill('SIGKILL');
  await doomed.exited;
  const restarted = start();
  loads.push(drive(restarted, 2000));
  await Promise.all([loads[0].reach(10_000), loads[2].reach(2000)]);
  await broker.restart();
  loads[2].extend(1000);
  await loads[2].reach(3000);

  const answered = loads.flatMap((load) => load.answered());
  expect(answered.length).toBeGreaterThanOrEqual(20_000);
  const missing = async () => {
    const owed = new Set(answered.flatMap((traceId) => [`${traceId} request`, `${traceId} response`]));
    for await (const { type, traceparent, data } of readEvents({ kafka })) {
      if (type === 'sightline.decision.v1') owed.delete(`${traceparent.slice(3, 35)} ${data.phase}`);
    }
    return owed.size;
  };
  // The running proxies must get there by themselves, the dead one's stream included.
  await expect.poll(missing, { timeout: PATIENCE_MS, interval: 2000 }).toBe(0);
  expect(await Promise.all([steady.end(), restarted.end()])).toEqual([0, 0]);
  const result = await verify(...flags);
  expect(result).toMatchObject({ code: 0, failures: [], noteCounts: { unclean_end: 1 } });
  expect(result.streams).toHaveLength(3);
  const kcat = ['-C', '-b', kafka.brokers[0], '-t', kafka.topic, '-e', '-q'];
  const values = new Set(
    execFileSync('kcat', kcat, { maxBuffer: 2 ** 28, encoding: 'utf8' })
      .trim()
      .split('\n'),
  );
  expect(linesOf(dir).filter((line) => !values.has(line))).toEqual([]);
  const events = [...values].map((value) => JSON.parse(value));
  expectValid(events);
  expect(events.filter((event) => !new CloudEvent(event).validate())).toEqual([]);
});

it('verifies a shared topic with a crash and a duplicate, and fails by position on an edit or a removal', async () => {
  const { dir, kafka, start, flags } = deployment();
  const [steady, doomed] = [start(), start()];
  await Promise.all([steady.call('echo'), doomed.call('echo')]);
  doomed.child.kill('SIGKILL');
  await doomed.exited;
  const restarted = start();
  await restarted.call('echo');
  await Promise.all([steady.end(), restarted.end()]);
  expect((await runCli(['audit', 'ship', '--dir', dir, ...flags])).code).toBe(0);

  const line = linesOf(dir)[3];
  const { source } = JSON.parse(line);
  const producer = ['-P', '-b', kafka.brokers[0], '-t', kafka.topic, '-k', source, '-X', 'partitioner=murmur2'];
  execFileSync('kcat', producer, { input: line });
  const passed = await verify(...flags);
  expect(passed).toMatchObject({ code: 0, events: linesOf(dir).length, noteCounts: { unclean_end: 1, duplicate: 1 } });

  const exported = (await runCli(['audit', 'export', ...flags])).stdout.split('\n');
  expect(exported.toSorted()).toEqual(linesOf(dir).sort());
  const removed = await verify('--file', fileOf(exported.filter((other) => other !== line)));
  expect(removed).toMatchObject({ code: 1, failures: [{ kind: 'gap', source, sequence: 4 }] });
  execFileSync('kcat', producer, { input: line.replace('"success"', '"timeout"') });
  expect(await verify(...flags)).toMatchObject({ code: 1, failures: [{ kind: 'edited', source, sequence: 4 }] });
});

describe('when the kernel refuses to let the log grow', () => {
  it.each([false, true])('a proxy with strict: %s keeps its promise, and records the loss', async (strict) => {
    const proxy = startProxy({ config: { audit: { strict, signingKey } } });
    const dir = join(proxy.dir, 'audit');
    const limit = (bytes) => execFileSync('prlimit', [`--pid=${proxy.child.pid}`, `--fsize=${bytes}:`]);
    await proxy.call('set', { value: 'before' });
    limit(statSync(segmentsOf(dir)[0]).size + 100);
    const answer = await proxy.call('set', { value: 'during' });
    limit('unlimited');
    expect('error' in answer).toBe(strict);
    expect((await proxy.call('get')).result.content[0].text).toBe(strict ? 'before' : 'during');
    expect(await proxy.end()).toBe(0);
    expect(ofKind(eventsOf(dir), 'loss')).toMatchObject([{ data: { count: strict ? 1 : 2, cause: 'EFBIG' } }]);
    expect(await verify('--dir', dir)).toMatchObject({ code: 1, failures: [{ kind: 'loss' }], notes: [] });
  });
});
