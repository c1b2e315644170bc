// The audit log on its own: the cost of recording a call, and the speed and memory of reading it back.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openAudit, readEventBatches } from '../../dist/audit/index.js';
import { crossing, decision, step, subject } from '../audit/records.mjs';

const CALLS = Number(process.argv[2] ?? 100_000);
const home = mkdtempSync(join(tmpdir(), 'sightline-bench-'));
process.env.XDG_CONFIG_HOME = home;
const dir = join(home, 'audit');
const rate = (count, ms) => Math.round((count / ms) * 1000).toLocaleString('en');

async function write() {
  const audit = openAudit({ dir, maxSize: 2 ** 36 });
  const steps = [1, 2, 3, 4, 5].map((index) => step({ subject: subject(`guard-${index}`) }));
  const received = JSON.stringify({ text: 'x'.repeat(1000) });
  const records = Array.from({ length: 500 }, () => crossing({ sessionId: 'session-1' })).flatMap((at) => [
    decision({ crossing: at, steps, received }),
    decision({ crossing: { ...at, phase: 'response' }, steps, received, reply: { kind: 'ok', upstreamMs: 1.5 } }),
  ]);
  const before = process.cpuUsage();
  for (let calls = 0; calls < CALLS; calls += 500) {
    for (const record of records) audit.decision(record);
    await new Promise(setImmediate);
  }
  const { user, system } = process.cpuUsage(before);
  await audit.close();
  const [all, kernel] = [(user + system) / CALLS, system / CALLS].map((micros) => micros.toFixed(1));
  console.log(`record a call (2 decisions, 5 steps, 1 KB each): ${all} µs of CPU, ${kernel} in the kernel (aim: 30)`);
  return audit.stats().events;
}

async function read() {
  const started = performance.now();
  let events = 0;
  for await (const batch of readEventBatches({ dir })) events += batch.length;
  console.log(`read: ${rate(events, performance.now() - started)} events/s`);
}

/** In a small heap, which fails if memory grows with the log. */
function verify(events) {
  const started = performance.now();
  const args = ['--max-old-space-size=64', 'dist/cli/main.js', 'audit', 'verify', '--json', '--dir', dir];
  const result = JSON.parse(execFileSync(process.execPath, args));
  if (result.events !== events) throw new Error(`verified ${result.events} of ${events} events`);
  const speed = rate(events, performance.now() - started);
  console.log(`verify a folder: ${speed} events/s, start-up included, in a 64 MB heap (target: 50,000)`);
}

try {
  const events = await write();
  await read();
  verify(events);
} finally {
  rmSync(home, { recursive: true, force: true });
}
