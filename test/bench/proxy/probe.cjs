// Preloaded into each measured process: reports its own CPU time and memory, and profiles it, when asked over IPC.
let inspector;

const REQUESTS = {
  usage() {
    const { user, system } = process.cpuUsage();
    return { cpu: user + system, rss: process.memoryUsage.rss() };
  },
  retained() {
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, external, rss } = process.memoryUsage();
    return { heap: heapUsed + external, rss };
  },
  async startProfile() {
    inspector = new (await import('node:inspector/promises')).Session();
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.setSamplingInterval', { interval: 250 });
    return inspector.post('Profiler.start');
  },
  stopProfile: () => inspector.post('Profiler.stop'),
};

if (process.send) {
  process.on('message', async (name) => process.send(await REQUESTS[name]()));
  process.channel.unref();
}
