import { expect, test } from 'vitest';
import { ConfigError } from '../../src/protocol/errors.js';
import { destinationOf } from '../../src/telemetry/destinations.js';
import { keptLogger } from './harness.js';

const A = 'http://a.test:4318';
const B = 'https://b.test/otlp/';
const both = (env, endpoint = undefined, logger = keptLogger()) =>
  ['traces', 'metrics'].map((signal) => destinationOf(signal, { env, endpoint, logger }));

test.each([
  [{}, undefined, undefined, undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, undefined, undefined, undefined],
  [{}, A, `${A}/v1/traces`, `${A}/v1/metrics`],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: B }, A, `${B}v1/traces`, `${B}v1/metrics`],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: B }, undefined, B, undefined],
  [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: B }, A, `${A}/v1/traces`, B],
  [{ OTEL_METRICS_EXPORTER: 'none' }, A, `${A}/v1/traces`, undefined],
  [{ OTEL_SDK_DISABLED: 'TRUE' }, A, undefined, undefined],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, A, `${A}/`, `${A}/`],
])('with %j and the endpoint %s, traces go to %s and metrics to %s', (env, endpoint, ...urls) => {
  expect(both(env, endpoint).map((destination) => destination && (destination.url ?? 'the default'))).toEqual(urls);
});

test("leaves the address to the exporter's default only when that exporter is named", () => {
  expect(both({ OTEL_TRACES_EXPORTER: 'otlp' })).toEqual([{ protocol: 'http/protobuf' }, undefined]);
});

test("lets a signal's protocol win over the general one", () => {
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', OTEL_EXPORTER_OTLP_METRICS_PROTOCOL: 'grpc' };
  expect(both(env, A).map(({ protocol }) => protocol)).toEqual(['http/json', 'grpc']);
});

test('ignores the console exporter with a warning', () => {
  const logger = keptLogger();
  expect(both({ OTEL_TRACES_EXPORTER: 'console' }, A, logger)[0]).toBeUndefined();
  expect(logger.lines).toMatchObject([{ level: 'warn', variable: 'OTEL_TRACES_EXPORTER' }]);
});

test.each([
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'collector:4318'],
  ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'http://'],
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'thrift'],
])('refuses %s=%s by name', (name, value) => {
  expect(() => both({ [name]: value }, A)).toThrow(ConfigError);
  expect(() => both({ [name]: value }, A)).toThrow(name);
});
