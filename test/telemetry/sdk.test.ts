import { trace } from '@opentelemetry/api';
import { execFileSync } from 'node:child_process';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createObserver } from '../../src/telemetry/observer.js';
import { startTelemetry } from '../../src/telemetry/sdk.js';
import { startOtlpReceiver } from '../support/otlp.js';
import { keptLogger, observeCall } from './harness.js';

test('loads no part of the SDK when there is nowhere to export to', () => {
  const script = `
    import { createRequire } from 'node:module';
    import { createObserver } from './dist/telemetry/observer.js';
    import { startTelemetry } from './dist/telemetry/sdk.js';
    await startTelemetry({ service: 'shop', env: {} });
    createObserver();
    console.log(Object.keys(createRequire(import.meta.url).cache).join());`;
  const loaded = String(execFileSync(process.execPath, ['--input-type=module', '-e', script]));
  expect(new Set(loaded.match(/@opentelemetry.[\w-]+/g))).toEqual(new Set(['@opentelemetry/api']));
});

test('makes no provider for a signal that has no destination', async () => {
  const otlp = await startOtlpReceiver();
  onTestFinished(otlp.close);
  const env = { OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${otlp.endpoint}/v1/metrics` };
  const telemetry = await startTelemetry({ service: 'shop', env, logger: keptLogger() });
  expect(trace.getTracer('test').startSpan('any').isRecording()).toBe(false);
  observeCall(createObserver());
  await telemetry.shutdown();
  expect(new Set(otlp.requests.map(({ path }) => path))).toEqual(new Set(['/v1/metrics']));
});

test('gives up on a collector that never answers in under three seconds', async () => {
  const otlp = await startOtlpReceiver();
  onTestFinished(otlp.close);
  otlp.behave('hang');
  const logger = keptLogger();
  const telemetry = await startTelemetry({ service: 'shop', endpoint: otlp.endpoint, env: {}, logger });
  observeCall(createObserver());

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const stopped = vi.fn();
  void telemetry.shutdown().then(stopped);
  await vi.advanceTimersByTimeAsync(2900);
  expect(stopped).toHaveBeenCalled();
  expect(logger.lines).toContainEqual(expect.objectContaining({ level: 'warn', spans: 4 }));
});
