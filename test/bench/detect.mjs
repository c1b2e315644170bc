// Scanning speed of the text policies with their built-in rules, in CPU time.
import { readFileSync } from 'node:fs';
import { contentFilter, piiRedactor, secretScanner } from '../../dist/policies/index.js';

const TARGET_MB_PER_S = 50;
const MAX_GROWTH = 2;
const SMALL = 64 * 1024;
const FACTOR = 8;

const read = (path) => readFileSync(new URL(`../../node_modules/${path}`, import.meta.url), 'utf8');
const rows = Array.from({ length: 8000 }, (_, row) => ({
  id: row,
  title: `Ticket about the nightly export, attempt ${row % 7}`,
  body: 'The job stopped after the upgrade.\nIt printed "connection reset" twice, and then finished on the next run.',
  updated: `2026-03-${10 + (row % 19)}T09:30:00Z`,
  state: row % 3 ? 'open' : 'closed',
}));
const ORDINARY = {
  prose: ['ajv', 'semver', 're2js', 'undici', 'yaml', 'pino'].map((name) => read(`${name}/README.md`)).join('\n'),
  source: read('typescript/lib/typescript.js').slice(0, 2_000_000),
  'JSON in a string': JSON.stringify(rows),
};
const REPEATED = [
  ...['a', '1', '1 ', '1-', '1.', '+1 ', '(1', '4111 ', '+44 20 ', 'phone 1234567 ', 'DE89 ', ':', '::1'],
  ...['@', 'a@', 'a.', 'a@a.', '%40', 'a@b.co ', '"', '\\', '"\\n', '"\\n" ', '"\\x" ', '{"a":', '\u202e'],
  ...[
    'eyJ-',
    '_eyJ',
    `ssh ${'... '.repeat(14)}x a@b.co `,
    'eyJaaaaaaaaaa.',
    'sk-',
    'AKIA',
    'a-',
    '://a:',
    '-----BEGIN PRIVATE KEY-----',
    'secret=a1B2c3D4e5F6g7H8i9J0 ',
  ],
];

function cpuMs(interceptor, text, atLeastMs) {
  const invocation = { phase: 'response', payload: { content: [{ type: 'text', text }] }, config: Object.freeze({}) };
  interceptor.handler(invocation);
  const start = process.cpuUsage();
  for (let runs = 1; ; runs++) {
    interceptor.handler(invocation);
    const { user, system } = process.cpuUsage(start);
    if ((user + system) / 1000 >= atLeastMs) return (user + system) / 1000 / runs;
  }
}

// Through JSON, so that the text is one flat string, as it is when it comes off the wire.
const repeat = (unit, length) => JSON.parse(JSON.stringify(unit.repeat(Math.ceil(length / unit.length))));

function report(met, line) {
  console.log(`${met ? 'ok  ' : 'MISS'} ${line}`);
  if (!met) process.exitCode = 1;
}

const interceptors = [piiRedactor(), secretScanner(), contentFilter()];
for (const interceptor of interceptors) {
  for (const [name, sample] of Object.entries(ORDINARY)) {
    const text = repeat(sample, 1);
    const speed = Buffer.byteLength(text) / 1000 / cpuMs(interceptor, text, 400);
    report(
      speed >= TARGET_MB_PER_S,
      `${interceptor.name}, ${name}: ${speed.toFixed(0)} MB/s (target ${TARGET_MB_PER_S} or more)`,
    );
  }
}
for (const interceptor of interceptors) {
  const results = REPEATED.map((unit) => {
    const measure = () => {
      const small = cpuMs(interceptor, repeat(unit, SMALL), 20);
      const large = cpuMs(interceptor, repeat(unit, SMALL * FACTOR), 20);
      return { unit, growth: large / small / FACTOR, speed: (SMALL * FACTOR) / 1000 / large };
    };
    // One garbage collection can double a short run; quadratic time would show in every attempt.
    let result = measure();
    for (let attempt = 0; attempt < 2 && result.growth > MAX_GROWTH; attempt++) result = measure();
    return result;
  });
  const steepest = results.reduce((a, b) => (b.growth > a.growth ? b : a));
  const slowest = results.reduce((a, b) => (b.speed < a.speed ? b : a));
  report(
    steepest.growth <= MAX_GROWTH,
    `${interceptor.name}, ${REPEATED.length} repetitive texts: at ${FACTOR} times the length, a byte costs at most ` +
      `${steepest.growth.toFixed(1)} times as much, on ${JSON.stringify(steepest.unit)} (target ${MAX_GROWTH} or less; ` +
      `quadratic is ${FACTOR}); slowest ${slowest.speed.toFixed(1)} MB/s, on ${JSON.stringify(slowest.unit)}`,
  );
}
