// Prometheus and promtool from PATH (Debian: `apt-get install prometheus`).
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freeAddresses, run, startProgram } from './collector-tools.mjs';

const shipped = (name) => new URL(`../../../collectors/${name}`, import.meta.url);

export async function installPrometheus() {
  try {
    await Promise.all([run('prometheus', ['--version']), run('promtool', ['--version'])]);
  } catch (cause) {
    throw new Error('prometheus and promtool must be on PATH. On Debian: apt-get install prometheus', { cause });
  }
}

/** Runs the shipped config and rules against a started Collector, with only the targets replaced. */
export async function startPrometheus({ metricsAddress, selfMetricsAddress }) {
  await installPrometheus();
  const folder = mkdtempSync(join(tmpdir(), 'sightline-prometheus-'));
  const config = readFileSync(shipped('prometheus.yaml'), 'utf8')
    .replace('collector:8889', metricsAddress)
    .replace('collector:8888', selfMetricsAddress);
  writeFileSync(join(folder, 'prometheus.yaml'), config);
  copyFileSync(shipped('alerts.yaml'), join(folder, 'alerts.yaml'));

  const [address] = await freeAddresses(1);
  const url = `http://${address}`;
  const args = [
    `--config.file=${join(folder, 'prometheus.yaml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=${address}`,
    '--enable-feature=exemplar-storage',
  ];
  const server = await startProgram('prometheus', args, { readyUrl: `${url}/-/ready` });

  async function api(path, parameters = {}) {
    const answer = await (await fetch(`${url}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== 'success') throw new Error(`${answer.error}: ${JSON.stringify(parameters)}`);
    return answer.data;
  }

  return {
    url,
    api,
    /** An instant query, as `{ labels, value }` for each series. */
    async query(query) {
      const { result } = await api('query', { query });
      return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
    },
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
