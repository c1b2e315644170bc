// The CPU that telemetry alone adds to a call with five interceptors on both phases: 14 spans, their export as
// protobuf, and every metric. The receiver is another process.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as turn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const CALLS = 20_000;
const CASES = [
  { label: 'every span exported', target: 200, sampled: '1' },
  { label: 'the collector never answers', target: 200, sampled: '1', path: '/hang' },
  { label: '10% of traces sampled', target: 60, sampled: '0.1' },
  { label: 'nothing exported', target: 20 },
];

if (process.send) await measure();
else await compare();

async function compare() {
  const receiver = createServer((request, response) =>
    request.resume().on('end', () => request.url.startsWith('/hang') || response.end()),
  );
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  for (const { label, target, sampled, path = '' } of CASES) {
    const env = sampled && {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${receiver.address().port}${path}`,
      OTEL_TRACES_SAMPLER: 'parentbased_traceidratio',
      OTEL_TRACES_SAMPLER_ARG: sampled,
    };
    const [{ microseconds, startMs, startMiB, heapMiB, exitMs, warnings }] = await once(
      fork(fileURLToPath(import.meta.url), { env: { ...env }, execArgv: ['--expose-gc'] }),
      'message',
    );
    console.log(
      `${label}: ${microseconds.toFixed(0)} µs a call (target ${target}); ` +
        `start-up ${startMs.toFixed(0)} ms of CPU and ${startMiB.toFixed(0)} MiB; ` +
        `${heapMiB.join(' then ')} MiB held after half and all of the calls; ` +
        `shutdown ${exitMs.toFixed(0)} ms (target 3000); ${warnings} warnings`,
    );
  }
  receiver.close().closeAllConnections();
}

async function measure() {
  const cpu = () => process.cpuUsage().user + process.cpuUsage().system;
  const [cpuAtStart, rssAtStart] = [cpu(), process.memoryUsage.rss()];
  let warnings = 0;
  const logger = { debug() {}, info() {}, warn: () => warnings++, error: () => warnings++ };
  const { startTelemetry } = await import('../../dist/telemetry/sdk.js');
  const { createObserver } = await import('../../dist/telemetry/observer.js');
  const telemetry = await startTelemetry({ service: 'bench', env: process.env, logger });
  const observer = createObserver({ logger });
  const startMs = (cpu() - cpuAtStart) / 1000;
  const startMiB = (process.memoryUsage.rss() - rssAtStart) / 2 ** 20;

  const records = ['a', 'b', 'c', 'd', 'e'].map((name) => ({
    subject: { interceptor: `check-${name}`, type: 'validation', mode: 'active', failOpen: false, remote: false },
    outcome: 'passed',
    effect: 'none',
    durationMs: 0.01,
  }));
  const handler = () => true;
  const cross = (operation, phase, direction) => {
    const chain = operation.chain({ event: 'tools/call', phase, direction, at: performance.now() });
    for (const record of records) {
      const step = chain.step(record.subject, performance.now());
      step.run(handler);
      step.end(record);
    }
    chain.end({ status: 'success', durationMs: 0.1 });
  };
  const run = async (calls) => {
    for (let id = 0; id < calls; id++) {
      const start = { kind: 'relay', method: 'tools/call', name: 'echo', requestId: `${id}`, at: performance.now() };
      const operation = observer.operation(start);
      cross(operation, 'request', 'sending');
      operation.upstream({ name: 'echo', transport: 'pipe' }).end({});
      cross(operation, 'response', 'receiving');
      operation.end({});
      if (id % 8 === 0) await turn();
    }
  };

  await run(CALLS / 4);
  let spent = 0;
  const heapMiB = [];
  for (let half = 0; half < 2; half++) {
    const before = cpu();
    await run(CALLS / 2);
    spent += cpu() - before;
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    heapMiB.push(Math.round((heapUsed + arrayBuffers) / 2 ** 20));
  }
  const stopping = performance.now();
  await telemetry.shutdown();
  const exitMs = performance.now() - stopping;
  process.send({ microseconds: spent / CALLS, startMs, startMiB, heapMiB, exitMs, warnings }, () => process.exit());
}
