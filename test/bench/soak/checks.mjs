// What must hold once the bad day is over.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI } from '../proxy/program.mjs';
import { descriptorCount } from './processes.mjs';

const MIB = 2 ** 20;
/** Compiled code and filled caches. Over the full run, a leak of 100 bytes a call exceeds it. */
const HEAP_ALLOWANCE = 12 * MIB;
/** The allocator keeps some of what an outage's queues once used. */
const RSS_FACTOR = 2;
/** Pools of kept-alive connections vary in size. The full run has hundreds of sessions, so a leak exceeds it. */
const DESCRIPTOR_ALLOWANCE = 12;

/** Retries `check` until it stops throwing. */
export async function eventually(check, ms = 90_000) {
  for (const deadline = Date.now() + ms; ; await sleep(500)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function holdings({ program, children }) {
  const memory = await program.ask('retained');
  return { ...memory, descriptors: descriptorCount(program.child.pid), children: children().length };
}

export const describeHoldings = ({ heap, rss, descriptors, children }) =>
  `heap ${(heap / MIB).toFixed(1)} MiB, RSS ${(rss / MIB).toFixed(0)} MiB, ${descriptors} descriptors, ${children} children`;

/** `idle` is from before the first session, and `warm` from after the first healthy stage. */
export async function checkNothingLeaked(lane, { idle, warm }) {
  const now = await holdings(lane);
  const explain = (what, then) =>
    `${lane.name} leaks ${what}: ${describeHoldings(then)}, then ${describeHoldings(now)}`;
  assert(now.heap <= warm.heap + HEAP_ALLOWANCE && now.rss <= warm.rss * RSS_FACTOR, explain('memory', warm));
  assert(now.descriptors <= warm.descriptors + DESCRIPTOR_ALLOWANCE, explain('descriptors', warm));
  assert(now.children <= idle.children, explain('processes', idle));
  return now;
}

export function verify(source, env) {
  return new Promise((resolve, reject) =>
    execFile(process.execPath, [CLI, 'audit', 'verify', ...source], { env }, (error, stdout, stderr) =>
      error ? reject(new Error(`audit verify ${source.join(' ')} failed:\n${stdout}${stderr}`)) : resolve(),
    ),
  );
}

/** Reads a whole export: each stream's length and hash, and how many answers each service passed on. */
export async function summarise(source, env) {
  const child = spawn(process.execPath, [CLI, 'audit', 'export', ...source], { env, stdio: ['ignore', 'pipe', 2] });
  const closed = once(child, 'close');
  const [streams, answered] = [{}, {}];
  for await (const line of createInterface({ input: child.stdout })) {
    const { source: id, sequence, service, type, subject, data } = JSON.parse(line);
    const stream = (streams[id] ??= { events: 0, hash: createHash('sha256') });
    if (Number(sequence) <= stream.events) continue;
    stream.events++;
    stream.hash.update(line);
    const passedOn = type === 'sightline.decision.v1' && data.reply === 'ok' && data.status === 'success';
    if (passedOn && subject === 'tools/call echo') answered[service] = (answered[service] ?? 0) + 1;
  }
  assert.equal((await closed)[0], 0, 'audit export failed');
  for (const stream of Object.values(streams)) stream.hash = stream.hash.digest('hex');
  return { streams, answered };
}
