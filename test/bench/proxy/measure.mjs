// Runs a row's subjects in turn, round after round, and takes the median of each figure.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openSession } from './session.mjs';

/** Slow enough that an interceptor that waits 100 ms in both phases sheds nothing. */
const PACED_WARM_UP_RATE = 250;

const quantile = (values, share) => Float64Array.from(values).sort()[Math.floor((values.length - 1) * share + 0.5)];
const medians = (rounds) =>
  Object.fromEntries(
    Object.keys(rounds[0]).map((key) => [
      key,
      quantile(
        rounds.map((round) => round[key]),
        0.5,
      ),
    ]),
  );
const rotated = (list, by) => list.map((_, index) => list[(index + by) % list.length]);

/** Keeps `inFlight` calls going, at no more than `rate` a second, and gives each call's time in µs. */
async function load(session, { inFlight, rate, ms, calls = Infinity }) {
  const times = [];
  const start = performance.now();
  let sent = 0;
  async function work() {
    while (sent++ < calls && performance.now() - start < ms) {
      if (rate) await sleep(Math.max(0, start + (sent * 1000) / rate - performance.now()));
      const before = performance.now();
      await session.call();
      times.push((performance.now() - before) * 1000);
    }
  }
  await Promise.all(Array.from({ length: inFlight }, work));
  return { times, seconds: (performance.now() - start) / 1000 };
}

async function saveProfile(session, folder, name) {
  const { profile } = await session.ask('stopProfile');
  const file = join(folder, `${name.replace(/\W+/g, '-')}.cpuprofile`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, JSON.stringify(profile));
  console.log(`  wrote ${file}`);
}

async function close(name, session, faults) {
  await session.close().catch((error) => faults.push(`${name}: ${error.message}`));
}

/**
 * A round's CPU time runs until the subject's next turn, so that work that it puts off, such as a batch of spans, is
 * counted too.
 */
export async function measureCalls({ name: row, subjects, inFlight = 32, rate, ...shared }, plan) {
  const runs = [];
  for (const [name, settings] of Object.entries(subjects)) {
    const session = await openSession({ ...shared, ...settings });
    const warmUp = rate ? { inFlight, rate: PACED_WARM_UP_RATE } : { inFlight: 32 };
    const long = !rate && (settings.size ?? shared.size ?? 0) < 10_000;
    await load(session, { ...warmUp, calls: plan.warmUpCalls, ms: plan.warmUpMs / (long ? 1 : 4) });
    runs.push({ name, session, marks: [], loads: [], profiled: plan.profileFolder && session.isSightline });
  }
  for (const { session, profiled } of runs) if (profiled) await session.ask('startProfile');
  for (let round = 0; round < plan.rounds; round++) {
    for (const { session, marks, loads } of rotated(runs, round)) {
      marks.push(await session.ask('usage'));
      loads.push(await load(session, { inFlight, rate, ms: plan.roundMs * (rate ? 1.5 : 1) }));
    }
  }
  for (const { session, marks } of runs) marks.push(await session.ask('usage'));

  const [figures, faults] = [{}, []];
  for (const { name, session, marks, loads, profiled } of runs) {
    if (profiled) await saveProfile(session, plan.profileFolder, `${row} ${name}`);
    await close(name, session, faults);
    const rounds = loads.map(({ times, seconds }, round) => ({
      cpu: (marks[round + 1].cpu - marks[round].cpu) / times.length,
      p50: quantile(times, 0.5),
      p99: quantile(times, 0.99),
      rate: times.length / seconds,
      rss: marks[round + 1].rss / 2 ** 20,
    }));
    const cpus = rounds.map(({ cpu }) => cpu);
    figures[name] = { ...medians(rounds), cpuLow: Math.min(...cpus), cpuHigh: Math.max(...cpus) };
  }
  return { figures, faults };
}

/** Start-up runs from the spawn to the first answered call, and memory is read after a second of rest. */
export async function measureStart({ subjects, ...shared }, plan) {
  const runs = Object.entries(subjects).map(([name, settings]) => ({ name, settings, rounds: [] }));
  const faults = [];
  for (let round = 0; round < plan.rounds; round++) {
    for (const { name, settings, rounds } of rotated(runs, round)) {
      const session = await openSession({ ...shared, ...settings });
      await sleep(1000);
      const { cpu, rss } = await session.ask('usage');
      rounds.push({ startupMs: session.startupMs, startupCpuMs: cpu / 1000, rss: rss / 2 ** 20 });
      await close(name, session, faults);
    }
  }
  return { figures: Object.fromEntries(runs.map(({ name, rounds }) => [name, medians(rounds)])), faults };
}
