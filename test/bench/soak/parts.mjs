// The real services around the proxies. Each can `crash()`, `restore()` at the same address, and `stop()`.
import { installCollector } from '../../stack/services/collector.mjs';
import { startProgram as startServer } from '../../stack/services/collector-tools.mjs';
import { CLI, freePort, here, startProgram } from '../proxy/program.mjs';
import { entry, privateFolders, writeConfig } from '../proxy/subjects.mjs';

async function restartable(start) {
  let running = await start();
  const crash = () => running.stop('SIGKILL');
  return { crash, stop: crash, restore: async () => void (running = await start()) };
}

export async function startUpstream() {
  const port = await freePort();
  const start = () => startProgram([here('upstream.mjs'), '--port', String(port), '--sse'], { port });
  return { url: `http://127.0.0.1:${port}/mcp`, ...(await restartable(start)) };
}

export async function startInterceptorServer(folder) {
  const port = await freePort();
  const config = writeConfig(folder, 'interceptor-server', { interceptors: [entry('allow', { as: 'remote' })] });
  const args = [CLI, 'serve', '--config', config, '--listen', `127.0.0.1:${port}`];
  const start = () => startProgram(args, { port, env: privateFolders(`${folder}/interceptor-server`) });
  return { url: `http://127.0.0.1:${port}/mcp`, ...(await restartable(start)) };
}

/** The real Collector, set to count spans and keep none, so that it stays small however long the run is. */
export async function startCollector(folder) {
  const [otlp, page] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const config = writeConfig(folder, 'collector', {
    receivers: { otlp: { protocols: { http: { endpoint: otlp } } } },
    connectors: { span_metrics: { metrics_flush_interval: '1s' } },
    exporters: { prometheus: { endpoint: page } },
    service: {
      telemetry: { metrics: { level: 'none' } },
      pipelines: {
        traces: { receivers: ['otlp'], exporters: ['span_metrics'] },
        metrics: { receivers: ['otlp', 'span_metrics'], exporters: ['prometheus'] },
      },
    },
  });
  const program = await installCollector();
  const readyUrl = `http://${page}/metrics`;
  return {
    endpoint: `http://${otlp}`,
    /** Whether spans and metrics of a service have arrived since the Collector last started. */
    async hasHeardFrom(service) {
      const lines = (await (await fetch(readyUrl)).text()).split('\n').filter((line) => line.includes(`${service}"`));
      const has = (prefix) => lines.some((line) => line.startsWith(prefix));
      return has('traces_span_metrics_calls') && has('sightline_interceptor_invocations');
    },
    ...(await restartable(() => startServer(program, [`--config=${config}`], { readyUrl }))),
  };
}
