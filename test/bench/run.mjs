// Sightline beside its peers, on loopback: `npm run bench -- [--only ROW[,ROW]] [--quick] [--cpu-prof] [--json FILE]`.
// Exits 1 if an answer was wrong or a span or an audit event is missing. A missed target is marked, and does not fail.
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { measureCalls } from './proxy/measure.mjs';
import { here } from './proxy/program.mjs';
import { ROWS } from './proxy/rows.mjs';

// Warm-up ends at whichever bound comes first. The slower peers settle after about 4,000 calls.
const FULL = { warmUpCalls: 10_000, warmUpMs: 12_000, rounds: 11, roundMs: 800 };
const QUICK = { warmUpCalls: 5000, warmUpMs: 6000, rounds: 3, roundMs: 400 };
const COLUMNS = {
  cpu: 'CPU µs/call',
  cpuLow: 'lowest',
  cpuHigh: 'highest',
  p50: 'p50 µs',
  p99: 'p99 µs',
  rate: 'calls/s',
  startupMs: 'start-up ms',
  startupCpuMs: 'its CPU ms',
  rss: 'RSS MiB',
};

function printFigures(figures) {
  const keys = Object.keys(COLUMNS).filter((key) => key in Object.values(figures)[0]);
  const print = (name, cell) =>
    console.log(`  ${name.padEnd(16)}${keys.map((key) => cell(key).padStart(13)).join('')}`);
  print('', (key) => COLUMNS[key]);
  for (const [name, values] of Object.entries(figures)) print(name, (key) => values[key].toFixed(0));
}

function describeRatio({ label, value, target }) {
  const verdict = target === undefined ? '' : `  at most ${target}: ${value > 0 && value <= target ? 'met' : 'MISSED'}`;
  return `${label.padEnd(58)}${value.toFixed(2).padStart(6)}${verdict}`;
}

const { values: flags } = parseArgs({
  options: {
    only: { type: 'string' },
    quick: { type: 'boolean' },
    'cpu-prof': { type: 'boolean' },
    json: { type: 'string' },
  },
});
const names = ROWS.map(({ name }) => name);
const chosen = flags.only?.split(',') ?? names;
if (!chosen.every((name) => names.includes(name))) {
  console.error(`--only takes one or more of ${names.join(',')}`);
  process.exit(2);
}
const plan = { ...(flags.quick ? QUICK : FULL), profileFolder: flags['cpu-prof'] && here('../../../.cache/profiles') };

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
console.log(
  `Medians of ${plan.rounds} rounds. Unless stated: 1 KB each way, 32 in flight, everything on in Sightline.`,
);
if (plan.profileFolder) console.log("The profiler inflates Sightline's figures.");

const results = [];
for (const row of ROWS.filter(({ name }) => chosen.includes(name))) {
  console.log(`\n${row.name}: ${row.title}`);
  const { figures, faults } = await (row.measure ?? measureCalls)(row, plan);
  const ratios = row.ratios.map(([label, compute, target]) => ({ label, value: compute(figures), target }));
  printFigures(figures);
  for (const ratio of ratios) console.log(`  ${describeRatio(ratio)}`);
  for (const fault of faults) console.log(`  INVALID ${fault}`);
  results.push({ row: row.name, figures, ratios, faults });
}

if (flags.json) writeFileSync(flags.json, `${JSON.stringify(results, null, 2)}\n`);
const invalid = results.filter(({ faults }) => faults.length > 0).map(({ row }) => row);
if (invalid.length > 0) console.error(`\nThese rows do not count, because work was left undone: ${invalid.join(', ')}`);
process.exit(invalid.length > 0 ? 1 : 0);
