import { createHash } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { POLICIES, startExportingProxy } from '../telemetry/proxy.js';

const CALLER = { traceId: 'a1'.repeat(16), spanId: 'b2'.repeat(8) };
const GATEWAY = { traceId: 'c3'.repeat(16), spanId: 'd4'.repeat(8) };
const traceparentOf = ({ traceId, spanId }) => `00-${traceId}-${spanId}-01`;
const policy = (name, more = {}) => ({ module: POLICIES, name, ...more });
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

test.each(['http/json', 'http/protobuf'])('exports every span under the right parent, as %s', async (protocol) => {
  const proxy = await startExportingProxy({
    config: {
      interceptors: [
        policy('tidy'),
        policy('traced'),
        policy('guard', { mode: 'audit' }),
        policy('flaky', { failOpen: true }),
      ],
    },
    env: (otlp) => ({ ...otlp.env, OTEL_EXPORTER_OTLP_PROTOCOL: protocol }),
  });
  const _meta = { traceparent: traceparentOf(CALLER), tracestate: 'vendor=1', baggage: 'tenant=acme' };
  const { result } = await proxy.request('tools/call', { name: 'break', _meta });
  expect(await proxy.end()).toBe(0);

  const { spans, requests } = proxy.otlp;
  const describe = (span) => (span ? `${span.kind} ${span.name}` : 'the caller');
  const parentOf = (span) => spans.find(({ spanId }) => spanId === span.parentSpanId);
  expect(spans.map((span) => `${describe(span)} < ${describe(parentOf(span))}`).sort()).toEqual([
    'CLIENT tools/call break < SERVER tools/call break',
    'INTERNAL chain request < SERVER tools/call break',
    'INTERNAL chain response < SERVER tools/call break',
    'INTERNAL look up < INTERNAL validate traced',
    'INTERNAL mutate tidy < INTERNAL chain request',
    'INTERNAL validate flaky < INTERNAL chain response',
    'INTERNAL validate guard < INTERNAL chain request',
    'INTERNAL validate traced < INTERNAL chain request',
    'SERVER tools/call break < the caller',
  ]);
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([CALLER.traceId]));
  expect(spans.find(({ kind }) => kind === 'SERVER').parentSpanId).toBe(CALLER.spanId);
  const client = spans.find(({ kind }) => kind === 'CLIENT');
  expect(result.structuredContent.meta).toEqual({ ..._meta, traceparent: traceparentOf(client) });
  expect(requests[0].headers['content-type']).toContain(protocol.slice('http/'.length));

  const failed = spans.filter(({ error }) => error);
  expect(failed).toMatchObject([{ attributes: { 'sightline.cause': 'error', 'sightline.effect': 'failed_open' } }]);
  const line = { interceptor: 'flaky', trace_id: CALLER.traceId, span_id: failed[0].spanId };
  expect(proxy.logs()).toContainEqual(expect.objectContaining(line));
});

test('starts a new trace for a junk traceparent, and the call succeeds', async () => {
  const proxy = await startExportingProxy({});
  const { result } = await proxy.request('tools/call', { name: 'echo', _meta: { traceparent: 'junk' } });
  await proxy.end();
  const [client, server] = ['CLIENT', 'SERVER'].map((kind) => proxy.otlp.spans.find((span) => span.kind === kind));
  expect(server.parentSpanId).toBeUndefined();
  expect(result.structuredContent.meta.traceparent).toBe(traceparentOf(client));
});

test('over HTTP, continues the header unless _meta has a parent, and then links it', async () => {
  const proxy = await startExportingProxy({ config: { listen: '127.0.0.1:0' } });
  const url = await proxy.url();
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const post = async (id, method, params, more = {}) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id, method, params });
    const response = await fetch(url, { method: 'POST', headers: { ...headers, ...more }, body });
    headers['mcp-session-id'] ??= response.headers.get('mcp-session-id');
    return response.text();
  };
  await post(0, 'initialize', {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 't', version: '1' },
  });
  const header = { traceparent: traceparentOf(GATEWAY) };
  const answers = {
    header: await post(1, 'tools/call', { name: 'header' }, header),
    both: await post(2, 'tools/call', { name: 'both', _meta: { traceparent: traceparentOf(CALLER) } }, header),
    junk: await post(3, 'tools/call', { name: 'junk' }, { traceparent: 'junk' }),
  };
  proxy.child.kill('SIGTERM');
  expect(await proxy.exited).toBe(0);

  const span = (kind, tool) =>
    proxy.otlp.spans.find((each) => each.kind === kind && each.name === `tools/call ${tool}`);
  expect(span('SERVER', 'header')).toMatchObject({ traceId: GATEWAY.traceId, parentSpanId: GATEWAY.spanId, links: [] });
  expect(span('SERVER', 'both')).toMatchObject({
    traceId: CALLER.traceId,
    parentSpanId: CALLER.spanId,
    links: [GATEWAY],
  });
  expect(span('SERVER', 'junk').parentSpanId).toBeUndefined();
  for (const [tool, answer] of Object.entries(answers)) expect(answer).toContain(traceparentOf(span('CLIENT', tool)));
  // Whoever holds a session id can act in that session.
  expect(proxy.otlp.text().includes(headers['mcp-session-id'])).toBe(false);
  const digest = createHash('sha256').update(headers['mcp-session-id']).digest('hex');
  expect(span('SERVER', 'both').attributes['mcp.session.id']).toBe(digest.slice(0, 16));
});

test('counts 3 violations when an audit-mode validator rejects 3 of 10 calls, with no trace sampled', async () => {
  const proxy = await startExportingProxy({
    config: { interceptors: [policy('guard', { mode: 'audit', config: { refuse: 'bad' } })] },
    env: (otlp) => ({ ...otlp.env, OTEL_TRACES_SAMPLER: 'always_off' }),
  });
  const { otlp } = proxy;
  await eventually(() => expect(otlp.total('sightline.interceptor.violations')).toBe(0));
  const answers = await Promise.all(Array.from({ length: 10 }, (_, n) => proxy.call(n < 3 ? 'bad' : 'good')));
  await proxy.end();
  expect(answers.at(-1).result.structuredContent.calls).toBe(10);
  expect(otlp.total('sightline.interceptor.violations', { 'sightline.mode': 'audit' })).toBe(3);
  expect(otlp.total('sightline.interceptor.invocations', { 'sightline.effect': 'would_block' })).toBe(3);
  expect(otlp.total('sightline.interceptor.duration')).toBe(10);
  expect(otlp.total('sightline.audit.events')).toBeGreaterThan(20);
  expect(otlp.spans).toEqual([]);
});

test('names the service and the process, and keeps the command line out of what it exports', async () => {
  const start = (env) =>
    startExportingProxy({
      config: (otlp) => ({ telemetry: { endpoint: otlp.endpoint } }),
      env: { OTEL_EXPORTER_OTLP_HEADERS: 'x-key=k', ...env },
      serverArgs: ['--token=hunter2'],
    });
  const proxies = [await start({}), await start({ OTEL_SERVICE_NAME: 'other', OTEL_NODE_RESOURCE_DETECTORS: 'all' })];
  for (const proxy of proxies) {
    await proxy.call('echo');
    await proxy.end();
    expect(proxy.otlp.text()).not.toMatch(/hunter2|sightline\.yaml/);
    const sent = proxy.otlp.requests.map(({ path, headers }) => `${path} ${headers['x-key']}`);
    expect(new Set(sent)).toEqual(new Set(['/v1/traces k', '/v1/metrics k']));
  }
  const resources = proxies.map(({ otlp }) => otlp.spans[0].resource);
  expect(resources.map((resource) => resource['service.name'])).toEqual(['shop', 'other']);
  expect(new Set(resources.map((resource) => resource['service.instance.id'])).size).toBe(2);
});

test('exits 2, naming the variable, when the endpoint is not a URL', async () => {
  const proxy = await startExportingProxy({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318' } });
  expect(await proxy.exited).toBe(2);
  expect(proxy.stderr).toContain('OTEL_EXPORTER_OTLP_ENDPOINT must be');
});
