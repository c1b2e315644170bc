import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import kafkajs from 'kafkajs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { call, step, stream, times } from '../rollout/events.mjs';
import { startKafka } from './services/kafka.mjs';

let broker;
beforeAll(async () => (broker = await startKafka()));
afterAll(() => broker?.stop());

it('reports from a topic that two proxies share, and counts a redelivered event once', async () => {
  const topic = 'rollout';
  const kafka = new kafkajs.Kafka({
    brokers: broker.brokers,
    logLevel: kafkajs.logLevel.NOTHING,
    retry: { retries: 10 },
  });
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  const admin = kafka.admin();
  await admin.createTopics({ topics: [{ topic, numPartitions: 2 }], waitForLeaders: false });
  await admin.disconnect();
  await producer.connect();
  for (const partition of [0, 1]) {
    const lines = times(100, (index) => call({ request: [step('guard', index < 30 ? 'deny' : 'pass')] })).map(stream());
    const messages = [...lines.slice(0, 200), ...lines.slice(50)].map((line) => ({ partition, value: line.trimEnd() }));
    await producer.send({ topic, messages });
  }
  await producer.disconnect();

  const args = ['dist/cli/main.js', 'report', '--json', '--kafka', broker.brokers[0], '--topic', topic];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(JSON.parse(stdout).interceptors).toMatchObject([
    { evaluated: 200, wouldBlock: 60, missing: 0, verdict: 'not_ready' },
  ]);
});
