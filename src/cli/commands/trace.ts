import type { Command } from 'commander';
import { readEventBatches } from '../../audit/read-events.js';
import { parseTimeBound } from '../../audit/time-bound.js';
import { ConfigError } from '../../protocol/errors.js';
import { formatCount, printable } from '../../rollout/format.js';
import { findWaterfalls } from '../../rollout/trace.js';
import { renderWaterfall } from '../../rollout/waterfall-text.js';
import { stdoutColors } from '../colors.js';
import { addEventSourceOptions, resolveEventSource, type EventSourceFlags } from '../event-source.js';

interface Flags extends EventSourceFlags {
  slowest?: string;
  since?: string;
}

const CALLS_OF_A_TRACE = 50;
const MAX_SLOWEST = 1000;

export function register(program: Command): void {
  addEventSourceOptions(program.command('trace').description("Draw a call's waterfall from the audit log"))
    .argument('[trace-id]', 'a trace id, its first digits, or a traceparent (default: the slowest call)')
    .option('--slowest <n>', 'draw the n slowest calls')
    .option('--since <when>', 'only calls since then, such as 24h, 7d or an ISO date')
    .action(run);
}

async function run(wanted: string | undefined, flags: Flags): Promise<void> {
  const traceId = wanted === undefined ? undefined : parseTraceId(wanted);
  const limit = parseCount(flags.slowest) ?? (traceId ? CALLS_OF_A_TRACE : 1);
  const since = flags.since === undefined ? undefined : parseTimeBound(flags.since, '--since');
  const reading = resolveEventSource(flags);
  const batches = readEventBatches(reading.source, reading.options);
  const { waterfalls, matched } = await findWaterfalls(batches, { traceId, limit, since });
  reading.finish();
  if (matched === 0) throw new Error(`no call${traceId ? ` with trace id ${traceId}` : ''} in ${reading.label}`);
  if (traceId && flags.slowest === undefined)
    waterfalls.sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
  const colors = stdoutColors();
  const drawn = waterfalls.map((waterfall) => renderWaterfall(waterfall, colors, process.stdout.columns));
  if (traceId && matched > limit) drawn.push(`These are the slowest ${limit} of its ${formatCount(matched)} calls.\n`);
  process.stdout.write(drawn.join('\n'));
}

function parseTraceId(text: string): string {
  const [, fromTraceparent, bare] =
    /^(?:[\da-f]{2}-([\da-f]{32})-[\da-f]{16}-[\da-f]{2}|([\da-f]{6,32}))$/i.exec(text.trim()) ?? [];
  const traceId = fromTraceparent ?? bare;
  if (traceId) return traceId.toLowerCase();
  throw new ConfigError(`"${printable(text)}" is not a trace id: give 6 to 32 hex digits, or a traceparent`);
}

function parseCount(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_SLOWEST) return Number(text);
  throw new ConfigError(`must be a whole number from 1 to ${MAX_SLOWEST}`, ['--slowest']);
}
