// Known traffic through the built proxy, into a real Collector, Jaeger, Prometheus and Kafka.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { run } from './services/collector-tools.mjs';
import { startCollector } from './services/collector.mjs';
import { startJaeger } from './services/jaeger.mjs';
import { startKafka } from './services/kafka.mjs';
import { startPrometheus } from './services/prometheus.mjs';

const CLI = resolve('dist/cli/main.js');
const POLICIES = resolve('test/telemetry/fixtures/policies.mjs');
const RANGE_SECONDS = 600;
const ROUNDS = 3;
// The 20 calls of a round. Each waits 30 ms in `slow`, except that `crawl` waits 600 ms.
const ROUND = { plain: 5, crawl: 2, forbidden: 1, doubtful: 6, break: 2, untidy: 4 };

const panels = ['latency', 'rollout', 'safety'].flatMap(
  (name) => JSON.parse(readFileSync(`dashboards/${name}.json`, 'utf8')).panels,
);
const folder = mkdtempSync(join(tmpdir(), 'sightline-stack-'));
const stops = [];
const sent = [];
let jaeger, collector, prometheus, kafka;

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 500 });
const panelOf = (title) => panels.find((panel) => panel.title === title);
const total = async (selector) => (await prometheus.query(`sum(${selector})`))[0]?.value;

function fill(query, { service = 'shop', interceptor = '.+' } = {}) {
  return query
    .replaceAll('$service', service)
    .replaceAll('$interceptor', interceptor)
    .replaceAll(/\$__range|\$__rate_interval/g, `${RANGE_SECONDS}s`);
}

/** What a panel shows, by legend. */
async function shown(title, filters = {}) {
  const values = {};
  for (const { expr, legendFormat } of panelOf(title).targets) {
    for (const { labels, value } of await prometheus.query(fill(expr, filters)))
      values[legendFormat.replace(' ({{job}})', '').replace(/\{\{(\w+)\}\}/g, (_, name) => labels[name])] = value;
  }
  return values;
}

/** The traces behind a panel's link, asked for as Jaeger's page asks. */
async function follow(title, interceptor) {
  const link = new URL(
    panelOf(title)
      .fieldConfig.defaults.links[0].url.replace('${jaeger:raw}', jaeger.url)
      .replace('${__field.labels.job}', 'shop')
      .replace('${__field.labels.sightline_interceptor_name}', interceptor)
      .replace('${__from}', Date.now() - RANGE_SECONDS * 1000)
      .replace('${__to}', Date.now()),
  );
  const { data } = await (await fetch(`${jaeger.url}/api/traces${link.search}&limit=100`)).json();
  return new Set(data.map(({ traceID }) => traceID.padStart(32, '0')));
}

async function startProxy(service, interceptors, { env = {}, audit = {} } = {}) {
  const config = join(folder, `${service}.json`);
  const upstream = { command: process.execPath, args: [resolve('test/telemetry/fixtures/server.mjs')] };
  const telemetry = { endpoint: collector.endpoint };
  writeFileSync(
    config,
    JSON.stringify({ service, upstream, telemetry, interceptors, audit: { dir: service, ...audit } }),
  );
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'proxy', '--config', config],
      env: { ...process.env, OTEL_TRACES_SAMPLER: 'always_on', OTEL_METRIC_EXPORT_INTERVAL: '1000', ...env },
      stderr: 'ignore',
    }),
  );
  stops.push(() => client.close());
  return client;
}

async function call(client, name, args = {}) {
  const traceId = randomBytes(16).toString('hex');
  // The caller does not sample, which must not hide its calls.
  const _meta = { traceparent: `00-${traceId}-${randomBytes(8).toString('hex')}-00` };
  const refused = await client.callTool({ name, arguments: args, _meta }).then(
    () => false,
    () => true,
  );
  expect(refused).toBe(name === 'forbidden');
  return traceId;
}

async function sendRound(client) {
  for (const [name, count] of Object.entries(ROUND))
    for (let n = 0; n < count; n++)
      sent.push({ name, traceId: await call(client, name, { slowMs: name === 'crawl' ? 600 : 30 }) });
}

const tracesOf = (...names) => new Set(sent.filter(({ name }) => names.includes(name)).map(({ traceId }) => traceId));
const FLAKY = { module: POLICIES, name: 'flaky', failOpen: true };

beforeAll(async () => {
  const start = async (service) => {
    const started = await service;
    stops.push(() => started.stop());
    return started;
  };
  kafka = await start(startKafka());
  jaeger = await start(startJaeger());
  collector = await start(startCollector({ jaeger: jaeger.otlpAddress }));
  prometheus = await start(startPrometheus(collector));

  const interceptors = [
    { module: POLICIES, name: 'guard', config: { refuse: 'forbidden' } },
    { module: POLICIES, name: 'guard', as: 'guard-trial', mode: 'audit', config: { refuse: 'doubtful' } },
    { module: POLICIES, name: 'tidy', mode: 'audit' },
    { module: POLICIES, name: 'slow' },
    FLAKY,
  ];
  const client = await startProxy('shop', interceptors, { audit: { kafka: { brokers: kafka.brokers } } });
  await eventually(async () => expect(await total('sightline_interceptor_fail_opens_total')).toBe(0));

  // A rate needs two samples of each series, so the first round is scraped before the others are sent.
  const scraped = (calls) =>
    eventually(async () => {
      expect(await total('mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call"}')).toBe(calls);
      expect(await total('sightline_interceptor_invocations_total{sightline_mode="audit"}')).toBe(2 * calls);
    });
  await sendRound(client);
  await scraped(20);
  await eventually(async () => expect(await total('traces_span_metrics_duration_seconds_count')).toBeGreaterThan(0));
  for (let round = 1; round < ROUNDS; round++) await sendRound(client);
  await scraped(20 * ROUNDS);
});

afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
  rmSync(folder, { recursive: true, force: true });
}, 60_000);

test.each(panels)('the panel $title has data for each query, and obeys the service filter', async ({ targets }) => {
  for (const { expr } of targets) {
    await eventually(async () => {
      const series = await prometheus.query(fill(expr));
      expect(series.filter(({ value }) => Number.isFinite(value)).length, expr).toBeGreaterThan(0);
    });
    expect(await prometheus.query(fill(expr, { service: 'another' }))).toEqual([]);
  }
});

test('the latency panels blame the slow interceptor, with the times that it took', async () => {
  const slowest = await shown('Slowest interceptors');
  expect(Object.keys(slowest).sort()).toEqual(['flaky', 'guard', 'slow']);
  expect(Object.keys(slowest)[0]).toBe('slow');
  // A tenth of its runs took 600 ms. The upper limits leave room for a busy machine.
  const [p50, p95, p99] = await Promise.all([50, 95, 99].map((percent) => shown(`Interceptor p${percent}`)));
  expect(p50['slow request']).toSatisfy((seconds) => seconds > 0.025 && seconds < 0.25);
  for (const tail of [p95['slow request'], p99['slow request'], slowest.slow])
    expect(tail).toSatisfy((seconds) => seconds > 0.5 && seconds <= 2.5);
  expect(p50['guard request']).toBeLessThan(0.025);
  const parts = await shown('Chain time beside upstream time');
  expect([parts['request chain'] > 0.5, parts.upstream < 0.5]).toEqual([true, true]);
  expect(Object.keys(await shown('Interceptor p99', { interceptor: 'flaky' }))).toEqual(['flaky response']);
});

test('the violation and fail-open panels count what was sent', async () => {
  const [blocked, doubted, broken] = [ROUND.forbidden, ROUND.doubtful, ROUND.break].map((count) => count * ROUNDS);
  expect(await shown('Violations')).toEqual({ 'guard active error': blocked, 'guard-trial audit error': doubted });
  expect(await shown('Fail-opens')).toEqual({ flaky: broken, guard: 0, 'guard-trial': 0, slow: 0, tidy: 0 });

  // Prometheus extends a rate from the last sample to the present, which adds up to about half.
  const rates = { ...(await shown('Violation rate')), ...(await shown('Fail-open rate')) };
  for (const [legend, count] of Object.entries({
    'guard active': blocked,
    'guard-trial audit': doubted,
    flaky: broken,
  }))
    expect((rates[legend] * RANGE_SECONDS) / count, legend).toSatisfy((ratio) => ratio > 0.99 && ratio < 1.6);
  expect(Object.keys(await shown('Failures by cause'))).toEqual(['flaky error']);
});

test('the rollout panels give the shares that the traffic implies', async () => {
  expect(await shown('Would block, beside blocked')).toMatchObject({
    'guard-trial would block': expect.closeTo(6 / 20, 1),
    'guard blocked': expect.closeTo(1 / 20, 1.5),
    'slow blocked': 0,
  });
  // A mutator does not get the message that was blocked.
  expect((await shown('Would change, beside changed'))['tidy would change']).toBeCloseTo(4 / 19, 1);
});

test('the audit panels show every event shipped and none lost', async () => {
  await eventually(async () => {
    const written = await total('sightline_audit_events_total');
    expect(written).toBeGreaterThan(20 * ROUNDS);
    expect(await total('sightline_audit_shipped_total')).toBe(written);
    expect(await shown('Audit backlog')).toEqual({ shop: 0 });
  });
  expect(await shown('Lost audit events')).toEqual({ shop: 0 });
});

test('Jaeger has every blocked, would-block, fail-open and slow trace, and not every other', async () => {
  const kept = tracesOf('forbidden', 'doubtful', 'break', 'crawl');
  const stored = async () => new Set((await jaeger.search({ service_name: 'shop' })).map(({ traceId }) => traceId));
  await eventually(async () => expect([...(await stored())]).toEqual(expect.arrayContaining([...kept])));
  expect((await stored()).size).toBeLessThan(sent.length);
  expect(await follow('Fail-opens', 'flaky')).toEqual(tracesOf('break'));
  expect(await follow('Would block, beside blocked', 'guard-trial')).toEqual(tracesOf('doubtful'));
});

test("the slowest interceptor's link leads to a trace that blames it, and the trace id to its audit event", async () => {
  const [traceId] = tracesOf('crawl');
  await eventually(async () => expect(await follow('Slowest interceptors', 'slow')).toContain(traceId));
  const spans = await jaeger.trace(traceId);
  const leaves = spans.filter(({ spanId }) => !spans.some(({ parentSpanId }) => parentSpanId === spanId));
  const [longest] = leaves.sort((a, b) => b.durationMs - a.durationMs);
  expect([longest.name, longest.durationMs > 590]).toEqual(['validate slow', true]);

  const { stdout } = await run(process.execPath, [CLI, 'audit', 'export', '--kafka', kafka.brokers.join()]);
  const steps = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ traceparent }) => traceparent?.includes(traceId))
    .flatMap(({ data }) => data.steps);
  expect(steps.find(({ interceptor }) => interceptor === 'slow')).toMatchObject({
    spanId: longest.spanId,
    durationMs: expect.closeTo(longest.durationMs, 1),
  });
});

test('every exemplar names a stored trace, and one is of a slow run', async () => {
  const query = fill(panelOf('Stored traces').targets[0].expr, { interceptor: 'slow' });
  const exemplars = await eventually(async () => {
    const found = (await prometheus.api('query_exemplars', { query })).flatMap((series) => series.exemplars);
    expect(found.some(({ value }) => Number(value) > 0.5)).toBe(true);
    return found;
  });
  for (const { labels } of exemplars)
    expect(await jaeger.trace(labels.trace_id)).toContainEqual(expect.objectContaining({ name: 'validate slow' }));
});

test('a process that exports over gRPC and ends after one fail-open raises the alert', async () => {
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_ENDPOINT: collector.grpcEndpoint };
  const client = await startProxy('brief', [{ module: POLICIES, name: 'guard' }, FLAKY], { env });
  // The request's spans reach the Collector well before the fail-open on the response.
  const traceId = await call(client, 'break', { serverMs: 2500 });
  await client.close();
  await eventually(async () => {
    const firing = (await prometheus.api('alerts')).alerts.filter(({ state }) => state === 'firing');
    expect(firing.map(({ labels }) => `${labels.alertname} ${labels.job}`).sort()).toEqual([
      'SightlineFailOpen brief',
      'SightlineFailOpen shop',
    ]);
  });
  expect(await shown('Fail-opens', { service: 'brief' })).toEqual({ flaky: 1, guard: 0 });
  const names = (await jaeger.trace(traceId)).map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['validate guard', 'validate flaky']));
});
