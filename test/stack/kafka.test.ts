import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { SpanKind, trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Kafka as KafkaBinding } from 'cloudevents';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { openAudit, readEvents, verifyEvents } from '../../src/audit/index.js';
import { createClient } from '../../src/audit/kafka/client.js';
import { resolveKafka } from '../../src/audit/kafka/target.js';
import { createChain } from '../../src/index.js';
import {
  bytesOf,
  collect,
  eventsOf,
  expectValid,
  fileOf,
  kindsIn,
  linesOf,
  ofKind,
  recordingLogger,
  scratch,
  segmentsOf,
  writeStream,
} from '../audit/logs.js';
import { crossing, decision, TRACE_ID } from '../audit/records.mjs';
import { startKafka } from './services/kafka.mjs';

const run = promisify(execFile);
const PATIENCE = { timeout: 90_000, interval: 100 };
const drainTimeoutMs = 60_000;
let broker, client, admin;

beforeAll(async () => {
  broker = await startKafka();
  client = createClient(resolveKafka({ brokers: broker.brokers }), 8);
  admin = client.kafka.admin();
  await admin.connect();
});

afterAll(async () => {
  await admin?.disconnect();
  await broker?.stop();
});

const newTopic = () => ({ brokers: broker.brokers, topic: `audit-${randomUUID()}` });
const shipStream = (decisions, options) => writeStream(decisions, { drainTimeoutMs, ...options });
const drained = (audit) => expect.poll(() => audit.stats().shipped - audit.stats().events, PATIENCE).toBe(0);

async function createTopic(topic, settings) {
  await admin.createTopics({ topics: [{ topic, ...settings }], waitForLeaders: false });
  await expect.poll(() => admin.fetchTopicOffsets(topic), PATIENCE).toBeDefined();
}

async function kcat({ brokers, topic }) {
  const { stdout } = await run('kcat', ['-C', '-b', brokers[0], '-t', topic, '-e', '-q', '-J'], { maxBuffer: 2 ** 28 });
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

async function cli(...args) {
  const {
    code = 0,
    stdout,
    stderr,
  } = await run(process.execPath, ['dist/cli/main.js', 'audit', ...args]).catch((error) => error);
  return { code, stdout, stderr };
}

const flagsOf = ({ brokers, topic }) => ['--kafka', brokers.join(), '--topic', topic];

describe('shipping', () => {
  it("puts a library chain's events on a new topic, as CloudEvents that kcat can read", async () => {
    const kafka = newTopic();
    const audit = openAudit({ dir: scratch(), kafka, drainTimeoutMs });
    const handler = ({ payload }) => ({ modified: true, payload: { ...payload, arguments: { to: 'nobody' } } });
    const interceptor = { name: 'mask', type: 'mutation', hooks: [{ events: ['*'], phase: 'request' }], handler };
    const chain = createChain({ entries: [{ interceptor, overrides: { mode: 'audit' } }], audit });
    await chain.execute({ event: 'tools/call', phase: 'request', payload: { name: 'send', arguments: { to: 'Åse' } } });
    await chain.close();

    const records = await kcat(kafka);
    expect(records.map(({ payload }) => payload)).toEqual(linesOf(audit.dir));
    const events = records.map(({ key, headers: flat, payload }) => {
      const headers = Object.fromEntries(flat.flatMap((name, index) => (index % 2 ? [] : [[name, flat[index + 1]]])));
      const event = KafkaBinding.toEvent({ key, headers, value: payload });
      expect(event.validate()).toBe(true);
      expect([key, headers.traceparent, event.id]).toEqual([audit.source, event.traceparent, event.sequence]);
      return JSON.parse(payload);
    });
    expectValid(events);
    expect(ofKind(events, 'shadow')[0].data.steps[0].patch).toEqual([{ op: 'replace', path: '/arguments/to' }]);
    expect(audit.stats()).toMatchObject({ shipped: events.length, backlogBytes: 0, backlogAgeSeconds: 0 });
  });

  it('has a producer span that links to the sampled calls', async () => {
    const exporter = new InMemorySpanExporter();
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    const kafka = newTopic();
    const audit = openAudit({ dir: scratch(), kafka, drainTimeoutMs });
    audit.decision(decision());
    audit.decision(decision({ crossing: crossing({ traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-00` }) }));
    await audit.close();
    trace.disable();
    expect(exporter.getFinishedSpans().at(-1)).toMatchObject({
      name: `send ${kafka.topic}`,
      kind: SpanKind.PRODUCER,
      links: [{ context: { traceId: TRACE_ID } }],
    });
  });

  it.each(['plain', 'scram-sha-512'])('and reading work over TLS with SASL %s', async (mechanism) => {
    const kafka = { ...newTopic(), ...broker.secure, sasl: { ...broker.secure.sasl, mechanism } };
    const { dir } = await shipStream(5, { kafka });
    expect(await collect(readEvents({ kafka }))).toEqual(eventsOf(dir));
  });

  it('keeps events on disk when the password or the certificate is wrong, and says why', async () => {
    const secure = { ...newTopic(), ...broker.secure };
    const wrong = { ...secure, sasl: { ...secure.sasl, password: 'not-the-password' } };
    for (const [kafka, reason] of [
      [wrong, /authentication failed/i],
      [{ ...secure, ssl: true }, /certificate/],
    ]) {
      const logger = recordingLogger();
      const audit = await shipStream(1, { kafka, logger });
      expect(audit.stats()).toMatchObject({ shipped: 0, lost: 0, backlogBytes: bytesOf(audit.dir) });
      expect(logger.lines[0].reason).toMatch(reason);
      expect(JSON.stringify(logger.lines)).not.toContain(kafka.sasl.password);
    }
  });

  it("makes batches smaller to fit a topic's limit, and passes over a line that is far too long", async () => {
    const kafka = newTopic();
    await createTopic(kafka.topic, { configEntries: [{ name: 'max.message.bytes', value: '8192' }] });
    const { dir } = await writeStream(1000);
    const lines = linesOf(dir);
    appendFileSync(segmentsOf(dir)[0], `{"junk":"${'x'.repeat(2 ** 21)}"}\n${lines.at(-1)}\n`);
    const { code, stdout } = await cli('ship', '--dir', dir, ...flagsOf(kafka));
    expect([code, stdout]).toEqual([1, expect.stringMatching(/Shipped 1,005 events.*damaged line/s)]);
    expect((await kcat(kafka)).map(({ payload }) => payload)).toEqual([...lines, lines.at(-1)]);
  });

  it('keeps a stream in one partition when the topic gains more', async () => {
    const kafka = newTopic();
    await createTopic(kafka.topic, { numPartitions: 1 });
    const audits = Array.from({ length: 4 }, () => openAudit({ dir: scratch(), kafka, drainTimeoutMs }));
    await Promise.all(audits.map(drained));
    await admin.createPartitions({ topicPartitions: [{ topic: kafka.topic, count: 8 }] });
    // New connections learn of the new partitions.
    await broker.kill();
    await broker.restart();
    for (const audit of audits) audit.decision(decision());
    await Promise.all(audits.map(drained));
    await Promise.all(audits.map((audit) => audit.close()));
    expect(new Set((await kcat(kafka)).map(({ partition }) => partition))).toEqual(new Set([0]));
  });

  it('lets segments be pruned once Kafka has them', async () => {
    const [kafka, maxSize] = [newTopic(), 128 * 1024];
    const audit = openAudit({ dir: scratch(), kafka, maxSize, drainTimeoutMs });
    for (let round = 0; round < 8; round++) {
      for (let index = 0; index < 60; index++) audit.decision(decision());
      await drained(audit);
    }
    await audit.close();
    expect(bytesOf(audit.dir)).toBeLessThanOrEqual(maxSize);
    expect(await verifyEvents({ kafka })).toMatchObject({ ok: true, events: audit.stats().events, notes: [] });
    expect(await verifyEvents({ dir: audit.dir })).toMatchObject({ ok: true, notes: [{ kind: 'pruned' }] });
  });
});

describe('what an ended process left on disk', () => {
  const leave = (dir, kafka) => writeStream(3, { dir, kafka, drainTimeoutMs: 0 });
  const sourcesOn = async (kafka) => new Set((await kcat(kafka)).map(({ key }) => key));

  it('is adopted by the next one, for the same brokers and topic only', async () => {
    const [dir, kafka] = [scratch(), newTopic()];
    const left = await leave(dir, kafka);
    await leave(dir, newTopic());
    await leave(dir, undefined);
    expect(left.stats().shipped).toBe(0);
    const next = await shipStream(1, { dir, kafka });
    expect(await sourcesOn(kafka)).toEqual(new Set([left.source, next.source]));
    expect(await verifyEvents({ kafka })).toMatchObject({ ok: true, events: 12, notes: [] });
  });

  it('is sent once by audit ship, and to another topic only with --all', async () => {
    const [dir, kafka] = [scratch(), newTopic()];
    const [left, other] = [await leave(dir, kafka), await leave(dir, newTopic())];
    const ship = async (...flags) => (await cli('ship', '--dir', dir, ...flagsOf(kafka), ...flags)).stdout;
    expect(await ship()).toMatch(/Shipped 7 events of 1 stream.*Left 1 stream not written for/s);
    expect(await ship()).toMatch(/Shipped 0 events/);
    expect(await sourcesOn(kafka)).toEqual(new Set([left.source]));
    await ship('--all');
    expect(await sourcesOn(kafka)).toEqual(new Set([left.source, other.source]));
  });

  it('is untouched when audit ship cannot get in', async () => {
    const { dir } = await writeStream(3);
    const before = readdirSync(dir);
    const config = { audit: { dir, kafka: { ...broker.secure, sasl: { ...broker.secure.sasl, password: 'wrong' } } } };
    const { code, stderr } = await cli('ship', '--config', fileOf(JSON.stringify(config), 'config.yaml'));
    expect([code, stderr]).toEqual([1, expect.stringMatching(/cannot ship.*authentication failed.*still on disk/i)]);
    expect(readdirSync(dir)).toEqual(before);
  });
});

describe('reading a topic', () => {
  it("tells Kafka's retention from a removal", async () => {
    const kafka = newTopic();
    await createTopic(kafka.topic, { numPartitions: 1 });
    const [old, recent] = [await shipStream(2, { kafka }), await shipStream(6, { kafka })];
    const { heads } = await verifyEvents({ kafka });
    await admin.deleteTopicRecords({ topic: kafka.topic, partitions: [{ partition: 0, offset: '10' }] });
    expect(await verifyEvents({ kafka }, { heads })).toMatchObject({
      ok: true,
      notes: [
        { kind: 'retention', source: recent.source, sequence: 1, lastSequence: 4 },
        { kind: 'retention', source: old.source },
      ],
    });
    // Had this head been at an offset that Kafka still keeps, retention would not explain its absence.
    const head = heads.find(({ source }) => source === recent.source);
    const beyond = [{ ...head, sequence: 2, kafka: { ...head.kafka, offset: 10 } }];
    expect((await verifyEvents({ kafka }, { heads: beyond })).failures).toMatchObject([{ kind: 'gap', sequence: 1 }]);
    const remade = newTopic();
    await shipStream(1, { kafka: remade });
    expect(kindsIn((await verifyEvents({ kafka: remade }, { heads })).failures)).toEqual([
      'removed_stream',
      'removed_stream',
    ]);
  });

  it('in a consumer group resumes where the last member stopped, and misses nothing', async () => {
    const [kafka, groupId] = [newTopic(), `group-${randomUUID()}`];
    const readUntil = async (enough, leave) => {
      const [stop, events] = [new AbortController(), []];
      for await (const event of readEvents({ kafka }, { groupId, signal: stop.signal })) {
        if (events.push(event) < enough) continue;
        if (leave === 'break') break;
        stop.abort();
      }
      return events;
    };
    const first = eventsOf((await shipStream(4, { kafka })).dir);
    expect(await readUntil(2, 'break')).toEqual(first.slice(0, 2));
    expect(await readUntil(first.length, 'abort')).toEqual(first);
    const second = eventsOf((await shipStream(1, { kafka })).dir);
    expect(await readUntil(second.length, 'abort')).toEqual(second);
  });

  it('follows it from its last few events, and through a restart of the broker', async () => {
    const [kafka, stop, seen] = [newTopic(), new AbortController(), []];
    const audit = openAudit({ dir: scratch(), kafka, drainTimeoutMs });
    for (let index = 0; index < 48; index++) audit.decision(decision());
    await drained(audit);
    const following = (async () => {
      for await (const event of readEvents({ kafka }, { follow: 'recent', signal: stop.signal })) seen.push(event);
    })();
    await expect.poll(() => seen.length, PATIENCE).toBeGreaterThanOrEqual(10);
    await broker.kill();
    await broker.restart();
    audit.decision(decision());
    await drained(audit);
    await audit.close();
    await expect.poll(() => seen.at(-1).data.kind, PATIENCE).toBe('closed');
    stop.abort();
    await following;
    expect(Number(seen[0].sequence)).toBeGreaterThan(40);
    expect(seen).toEqual(eventsOf(audit.dir).slice(-seen.length));
  });

  it('that does not exist says so, and does not create it', async () => {
    const kafka = newTopic();
    const { code, stderr } = await cli('export', ...flagsOf(kafka));
    expect([code, stderr]).toEqual([1, expect.stringContaining('there is no such topic')]);
    expect(await admin.listTopics()).not.toContain(kafka.topic);
  });
});
