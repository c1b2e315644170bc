// The things that are measured. Each gives the arguments that start it, and may give a check to run once it has ended.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installPackage } from '../../stack/services/node.mjs';
import { checkAuditLog, checkTelemetry } from './evidence.mjs';
import { CLI, here } from './program.mjs';
import { startSink } from './sink.mjs';

const portFlag = (port) => (port ? ['--port', String(port)] : []);
const relay =
  (file) =>
  ({ port, upstream }) => ({ args: [here(file), ...portFlag(port), ...upstream] });

export const direct = ({ port }) => ({ args: [here('upstream.mjs'), ...portFlag(port)] });
export const bareRelay = relay('bare-relay.mjs');
export const sdkRelay = relay('sdk-relay.mjs');

/** With its defaults, except that it would listen on every interface. */
export function mcpProxy({ port, upstream }) {
  const main = join(installPackage('mcp-proxy', '6.7.19'), 'dist/bin/mcp-proxy.mjs');
  return { args: [main, '--host', '127.0.0.1', ...portFlag(port), ...upstream] };
}

export const entry = (name, settings) => ({ module: here('interceptors.mjs'), name, ...settings });

/** Three validators to every two mutators. */
export const trivial = (count) =>
  Array.from({ length: count }, (_, index) => entry(index % 5 < 3 ? 'allow' : 'keep', { as: `trivial-${index}` }));

export const privateFolders = (folder) => ({
  XDG_CONFIG_HOME: join(folder, 'config'),
  XDG_STATE_HOME: join(folder, 'state'),
});

export function writeConfig(folder, name, config) {
  const file = join(folder, `${name}.json`);
  writeFileSync(file, JSON.stringify(config));
  return file;
}

/** A validator in a `sightline serve` child. */
export function remoteEntry(folder) {
  const config = writeConfig(folder, 'serve', { interceptors: [entry('allow', { as: 'child' })] });
  const env = privateFolders(join(folder, 'serve'));
  return { command: process.execPath, args: [CLI, 'serve', '--config', config], env };
}

const proxyArgs = ({ port, upstream }, ...flags) => [
  ...[CLI, 'proxy', ...flags],
  ...(port ? ['--listen', `127.0.0.1:${port}`] : []),
  ...upstream,
];

/** Everything on, unless told otherwise. */
export const sightline =
  ({ interceptors = trivial(5), remote = false, strict = false, sampled } = {}) =>
  async (place) => {
    const sink = await startSink();
    const dir = join(place.folder, 'audit');
    const entries = remote ? [...interceptors, remoteEntry(place.folder)] : interceptors;
    const config = writeConfig(place.folder, 'proxy', {
      interceptors: entries,
      telemetry: { endpoint: sink.endpoint },
      audit: { dir, strict },
    });
    const sampler = { OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: String(sampled) };
    return {
      args: proxyArgs(place, '--config', config),
      env: { ...privateFolders(place.folder), ...(sampled && sampler) },
      async check(calls) {
        sink.close();
        checkTelemetry(sink.received, { calls, steps: entries.length, sampled });
        await checkAuditLog(dir, { calls, steps: entries.length });
      },
    };
  };

/** The redactor and the secret scanner in audit mode, with no telemetry. */
export const sightlineWithoutConfig = (place) => ({
  args: proxyArgs(place),
  env: privateFolders(place.folder),
  check: (calls) => checkAuditLog(join(place.folder, 'state'), { calls, steps: 2 }),
});
