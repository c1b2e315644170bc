import { resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { startProxy } from '../support/cli.js';
import { startOtlpReceiver } from '../support/otlp.js';

export const POLICIES = resolve('test/telemetry/fixtures/policies.mjs');

/** The built proxy in front of the fixture server, with a receiver. `config` and `env` may be functions of that. */
export async function startExportingProxy({
  config = {},
  env = (otlp) => otlp.env,
  serverArgs = [],
  behave = 'accept',
}) {
  const otlp = await startOtlpReceiver();
  onTestFinished(otlp.close);
  otlp.behave(behave);
  const given = (option) => (typeof option === 'function' ? option(otlp) : option);
  const proxy = startProxy({
    config: { service: 'shop', interceptors: [{ module: POLICIES, name: 'guard' }], ...given(config) },
    upstream: [process.execPath, resolve('test/telemetry/fixtures/server.mjs'), ...serverArgs],
    env: given(env),
  });
  return Object.assign(proxy, { otlp });
}
