// No Docker engine is needed: Compose checks the file, and the demo's programs run as plain processes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startOtlpReceiver } from '../support/otlp.js';
import { freeAddresses, run, startProgram } from './services/collector-tools.mjs';
import { COLLECTOR_VERSION } from './services/collector.mjs';
import { installCompose } from './services/compose.mjs';
import { installKafka, startKafka } from './services/kafka.mjs';

const CLI = 'dist/cli/main.js';
let services;

beforeAll(async () => {
  const { stdout } = await run(await installCompose(), ['--profile', 'demo', 'config', '--format', 'json']);
  services = JSON.parse(stdout).services;
  await installKafka();
});

test('every port is on loopback, every mount exists and every server has a health check', () => {
  expect(
    Object.keys(services)
      .filter((name) => !services[name].profiles)
      .sort(),
  ).toEqual(['collector', 'grafana', 'jaeger', 'kafka', 'prometheus', 'proxy']);
  for (const [name, { ports = [], volumes = [], healthcheck }] of Object.entries(services)) {
    for (const port of ports) expect(port.host_ip, name).toBe('127.0.0.1');
    for (const { type, source } of volumes) if (type === 'bind') expect(existsSync(source), source).toBe(true);
    expect(Boolean(healthcheck), name).toBe(name !== 'demo-traffic');
  }
});

test('every image is pinned, the Collector to the version under test, and ours is not run as root', () => {
  const dockerfile = readFileSync('Dockerfile', 'utf8');
  const built = dockerfile + services.collector.build.dockerfile_inline;
  const images = [...Object.values(services).flatMap(({ image }) => image ?? []), ...built.match(/(?<=^FROM )\S+/gm)];
  for (const image of images) expect(image).toMatch(/:v?\d+\.\d+\.\d+/);
  expect(images).toContain(`otel/opentelemetry-collector-contrib:${COLLECTOR_VERSION}`);
  expect(dockerfile).toMatch(/^USER [1-9]/m);
});

test("the stack's own proxy config passes its check", async () => {
  const { stdout } = await run(process.execPath, [CLI, 'check', '--config', 'examples/compose/sightline.yaml']);
  expect(stdout).toContain('secret-scanner');
});

test('the demo produces every effect that the dashboards show', async () => {
  const otlp = await startOtlpReceiver();
  onTestFinished(otlp.close);
  const kafka = await startKafka();
  onTestFinished(() => kafka.stop());
  const [scannerAt, proxyAt] = await freeAddresses(2);
  const start = async (service, address, env) => {
    const args = services[service].command.map((arg) => arg.replace('/app/', '').replace('0.0.0.0:8080', address));
    const server = await startProgram(process.execPath, [CLI, ...args], { readyUrl: `http://${address}/healthz`, env });
    onTestFinished(server.stop);
    return server;
  };
  const scanner = await start('demo-scanner', scannerAt, {});
  const addresses = { LISTEN: proxyAt, SCANNER: `http://${scannerAt}/mcp`, KAFKA: kafka.brokers[0] };
  await start('demo-proxy', proxyAt, { ...otlp.env, ...addresses });
  const traffic = spawn(process.execPath, ['examples/compose/traffic.mjs', `http://${proxyAt}/mcp`], {
    stdio: 'inherit',
  });
  const ended = once(traffic, 'close');
  onTestFinished(async () => void (traffic.kill(), await ended));

  const seen = (metric, labels) =>
    vi.waitFor(
      () => expect(otlp.total(`sightline.${metric}`, labels), JSON.stringify(labels)).toBeGreaterThan(0),
      60_000,
    );
  for (const effect of ['blocked', 'changed', 'would_block', 'would_change', 'failed_open'])
    await seen('interceptor.invocations', { 'sightline.effect': effect });
  await seen('interceptor.invocations', { 'sightline.cause': 'shed' });
  await seen('audit.shipped');
  // Rather than wait minutes for the scanner's own outage.
  await scanner.stop();
  await seen('interceptor.circuit_open');
  expect(traffic.exitCode).toBeNull();
});
