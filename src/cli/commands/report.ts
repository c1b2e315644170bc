import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { plural } from '../../protocol/plural.js';
import { readEventBatches } from '../../audit/read-events.js';
import { parseTimeBound } from '../../audit/time-bound.js';
import { parseDuration } from '../../config/units.js';
import { ConfigError } from '../../protocol/errors.js';
import { printableJson } from '../../rollout/format.js';
import { renderReport } from '../../rollout/report-text.js';
import type { Report, Thresholds } from '../../rollout/report-types.js';
import { ReportBuilder } from '../../rollout/report.js';
import { DEFAULT_THRESHOLDS } from '../../rollout/verdict.js';
import { stdoutColors } from '../colors.js';
import { addEventSourceOptions, resolveEventSource, type EventSourceFlags } from '../event-source.js';

interface Flags extends EventSourceFlags {
  json?: boolean;
  html?: string;
  check?: boolean;
  since?: string;
  maxBlockRate?: string;
  maxChangeRate?: string;
  maxP99?: string;
}

export function register(program: Command): void {
  addEventSourceOptions(
    program.command('report').description('Say whether each audit-mode interceptor is safe to enforce'),
  )
    .option('--json', 'print the report as JSON')
    .option('--html <file>', 'also write the report as one self-contained page')
    .option('--check', 'exit 1 unless there is an audit-mode interceptor and all are ready')
    .option('--since <when>', 'only calls since then, such as 24h, 7d or an ISO date')
    .option('--max-block-rate <rate>', 'the share of calls that it may block (default: 1%)')
    .option('--max-change-rate <rate>', 'the share of calls that it may change without a review (default: 0%)')
    .option('--max-p99 <duration>', 'the latency that it may add at p99, such as 50ms (default: any)')
    .action(run);
}

async function run(flags: Flags): Promise<void> {
  const since = flags.since === undefined ? undefined : parseTimeBound(flags.since, '--since');
  const builder = new ReportBuilder({ thresholds: thresholdsOf(flags), since });
  const { html, file, config } = flags;
  if (html !== undefined && [file, config].some((input) => input !== undefined && resolve(input) === resolve(html))) {
    throw new ConfigError('would overwrite a file that the report reads', ['--html']);
  }
  // Little stays live however long the log is, but V8 would let the heap grow to four times that between collections.
  setFlagsFromString('--heap-growing-percent=50');
  const reading = resolveEventSource(flags);
  for await (const events of readEventBatches(reading.source, reading.options)) {
    for (const event of events) builder.add(event);
  }
  const unreadable = reading.finish();
  const report = builder.finish();
  if (unreadable > 0)
    report.warnings.push(`${plural(unreadable, 'line')} of the log could not be read: counts may be low.`);
  process.stdout.write(flags.json ? `${printableJson(report)}\n` : renderReport(report, stdoutColors()));
  if (html !== undefined) {
    await writePage(report, html);
    if (!flags.json) process.stdout.write(`\nHTML report: ${resolve(html)}\n`);
  }
  if (flags.check && report.verdict !== 'ready') process.exitCode = 1;
}

async function writePage(report: Report, file: string): Promise<void> {
  const { renderPage } = await import('../../rollout/page/page.js');
  const page = renderPage(report);
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, page);
  } catch (error) {
    throw new ConfigError(`cannot write ${file}: ${(error as Error).message}`, ['--html']);
  }
}

function thresholdsOf({ maxBlockRate, maxChangeRate, maxP99 }: Flags): Thresholds {
  return {
    maxBlockRate: parseRate(maxBlockRate, '--max-block-rate') ?? DEFAULT_THRESHOLDS.maxBlockRate,
    maxChangeRate: parseRate(maxChangeRate, '--max-change-rate') ?? DEFAULT_THRESHOLDS.maxChangeRate,
    maxP99Ms: maxP99 === undefined ? null : parseLatency(maxP99),
  };
}

/** A bare `1` could mean all calls or one in a hundred, and the wrong guess would pass a bad policy. */
function parseRate(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  const [, digits, percent] = /^\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*$/.exec(text) ?? [];
  const rate = Number(percent ? `${digits}e-2` : digits);
  if (percent ? rate <= 1 : rate < 1) return rate;
  throw new ConfigError(`"${text}" is not a percentage from 0% to 100%, or a fraction below 1 such as 0.005`, [flag]);
}

function parseLatency(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds !== undefined) return milliseconds;
  throw new ConfigError(`"${text}" is not a duration such as 50ms or 1s`, ['--max-p99']);
}
