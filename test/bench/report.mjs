// Times `sightline report` on a million events on disk, and with --full on ten million, to see that memory stays flat.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { stream, week } from '../rollout/events.mjs';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const PRINT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())));`;
/** Four events a call, and two for the tenth that is never answered. */
const EVENTS_PER_CALL = 3.8;

/** Far more tools and callers than any table holds, so that every bound is reached. */
function* log(events, written) {
  const place = stream();
  let chunk = '';
  for (const call of week(Math.ceil(events / EVENTS_PER_CALL), { names: 100_000, unanswered: 0.1 })) {
    for (const event of call) chunk += place(event);
    written.events += call.length;
    written.calls += 1;
    if (chunk.length < 65_536) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

/** With the file `-`, `input` is piped in. */
async function report(file, written, input = []) {
  const began = performance.now();
  const args = [
    '--import',
    PRINT_USAGE,
    CLI,
    'report',
    '--json',
    '--file',
    file,
    '--html',
    join(folder, 'report.html'),
  ];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit', 'pipe'] });
  const [output, usage, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stdio[3]),
    once(child, 'exit'),
    pipeline(Readable.from(input), child.stdin),
  ]);
  if (code !== 0) throw new Error(`the report exited with ${code}`);
  const { operations } = JSON.parse(output);
  if (operations !== written.calls) throw new Error(`the report counted ${operations} of ${written.calls} calls`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(usage);
  return {
    seconds: (performance.now() - began) / 1000,
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    megabytes: (maxRSS * 1024) / 1e6,
  };
}

function show(label, figure, target, met) {
  console.log(`${label}: ${figure} (target: ${target}) ${met ? 'met' : 'MISSED'}`);
  if (!met) process.exitCode = 1;
}

const folder = mkdtempSync(join(tmpdir(), 'sightline-bench-'));
try {
  const file = join(folder, 'events.jsonl');
  const written = { events: 0, calls: 0 };
  await pipeline(Readable.from(log(1e6, written)), createWriteStream(file));
  const label = `report on ${written.events} events, ${(statSync(file).size / 1e6).toFixed(0)} MB`;
  const one = await report(file, written);
  show(
    `${label}, time`,
    `${one.seconds.toFixed(1)} s, ${one.cpuSeconds.toFixed(1)} s of CPU`,
    '15 s',
    one.seconds <= 15,
  );
  show(`${label}, peak memory`, `${one.megabytes.toFixed(0)} MB`, 'under 200 MB', one.megabytes < 200);
  rmSync(file);

  if (process.argv.includes('--full')) {
    // Through a pipe, since these events would take over 10 GB of disk.
    const piped = { events: 0, calls: 0 };
    const ten = await report('-', piped, log(1e7, piped));
    const figure = `${ten.megabytes.toFixed(0)} MB, ${(ten.megabytes / one.megabytes).toFixed(2)} times as much`;
    show(
      `report on ${piped.events} events, peak memory`,
      figure,
      'flat, and under 200 MB',
      ten.megabytes < Math.min(200, 1.25 * one.megabytes),
    );
  } else console.log('Ten million events take a few minutes: run node test/bench/report.mjs --full');
} finally {
  rmSync(folder, { recursive: true, force: true });
}
