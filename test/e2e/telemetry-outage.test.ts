import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startExportingProxy } from '../telemetry/proxy.js';

// The request's SERVER and CLIENT spans, its chain and one step.
const SPANS_PER_CALL = 4;
const DROPPED = 'sightline.telemetry.dropped_spans';
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

async function callMany(proxy, count) {
  const before = proxy.lines.length;
  for (let n = 1; n <= count; n++) proxy.send({ id: before + n, method: 'tools/call', params: { name: 'echo' } });
  await eventually(() => expect(proxy.lines.length).toBe(before + count));
  return proxy.messages().slice(before);
}

/** A loopback port that hangs up on whoever connects. */
async function deadAddress() {
  const server = createServer((socket) => socket.resetAndDestroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test('writes only JSON-RPC to stdout with a banner, a dead collector and broker, and every debug log on', async () => {
  const dead = await deadAddress();
  const proxy = await startExportingProxy({
    config: { audit: { kafka: { brokers: [dead] } } },
    serverArgs: ['--banner'],
    env: (otlp) => ({
      ...otlp.env,
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://${dead}`,
      OTEL_EXPORTER_OTLP_TIMEOUT: '500',
      OTEL_TRACES_EXPORTER: 'otlp,console',
      OTEL_METRICS_EXPORTER: 'otlp,console',
      OTEL_LOGS_EXPORTER: 'console',
      OTEL_LOG_LEVEL: 'debug',
      SIGHTLINE_LOG_LEVEL: 'debug',
    }),
  });
  await callMany(proxy, 3);
  await eventually(() => expect(proxy.stderr).toContain('telemetry export failed'));
  expect(await proxy.end()).toBe(0);
  expect(proxy.messages()).toMatchObject([1, 2, 3].map((id) => ({ jsonrpc: '2.0', id })));
  expect(proxy.logs()).toContainEqual(expect.objectContaining({ component: 'opentelemetry' }));
  expect(proxy.stderr).toContain('Starting the test server');
});

test('answers calls while the collector hangs, holds a bounded queue, and does not wait for it at exit', async () => {
  const proxy = await startExportingProxy({
    behave: 'hang',
    env: (otlp) => ({
      ...otlp.env,
      // Far longer than the test may take, so anything that waited for an export would fail it.
      OTEL_EXPORTER_OTLP_TIMEOUT: '600000',
      OTEL_BSP_MAX_QUEUE_SIZE: '100',
      OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '5',
    }),
  });
  expect((await callMany(proxy, 500)).filter(({ result }) => result)).toHaveLength(500);
  expect(await proxy.end()).toBe(0);
  expect(proxy.logs()).toContainEqual(expect.objectContaining({ reason: 'queue_full' }));
  // The queue, and at most 32 batches on their way.
  expect(proxy.logs().find((line) => line.spans).spans).toSatisfy((held) => held > 100 && held <= 100 + 32 * 5);
});

test('accounts for every span across an outage, and its counters catch up', async () => {
  const proxy = await startExportingProxy({
    behave: 500,
    env: (otlp) => ({ ...otlp.env, OTEL_BSP_MAX_QUEUE_SIZE: '40' }),
  });
  const { otlp } = proxy;
  await callMany(proxy, 200);
  await eventually(() => expect(proxy.stderr).toContain('export_failed'));
  otlp.behave('accept');
  await eventually(() => expect(otlp.spans.length + otlp.total(DROPPED)).toBe(200 * SPANS_PER_CALL));
  const delivered = otlp.spans.length;
  await callMany(proxy, 5);
  await proxy.end();
  expect(otlp.total(DROPPED, { 'sightline.reason': 'export_failed' })).toBeGreaterThan(0);
  expect(otlp.spans).toHaveLength(delivered + 5 * SPANS_PER_CALL);
  expect(otlp.total('sightline.interceptor.invocations')).toBe(205);
});

test('delivers every span of a burst that would overflow the default queue of the SDK', async () => {
  const proxy = await startExportingProxy({ env: (otlp) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: otlp.endpoint }) });
  await callMany(proxy, 1000);
  await eventually(() => expect(proxy.otlp.spans).toHaveLength(1000 * SPANS_PER_CALL));
});
