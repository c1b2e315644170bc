import { type Command, Option } from 'commander';
import { CSV_HEADER, csvRow } from '../../audit/csv.js';
import { EFFECTS, type EventFilter, matches } from '../../audit/filter.js';
import { findDigestKey } from '../../audit/keys.js';
import { printable } from '../../audit/printable.js';
import { createDigest } from '../../audit/digest.js';
import { type ReadLine, readStored } from '../../audit/read-events.js';
import type { ReadOptions } from '../../audit/source.js';
import { parseTimeBound } from '../../audit/time-bound.js';
import type { Effect } from '../../chain/records.js';
import { ConfigError } from '../../protocol/errors.js';
import type { AuditSettings } from '../../protocol/settings.js';
import { addEventSourceOptions, type EventSourceFlags, resolveEventSource } from '../event-source.js';

interface ExportFlags extends EventSourceFlags {
  format: 'jsonl' | 'csv';
  since?: string;
  until?: string;
  interceptor?: string;
  effect?: Effect;
  principal?: string;
  trace?: string;
}

function addOptions(command: Command): Command {
  const format = new Option('--format <format>', 'jsonl is the stored bytes').choices(['jsonl', 'csv']);
  return addEventSourceOptions(command)
    .addOption(format.default('jsonl'))
    .option('--since <time>', 'from an age such as 24h, or an ISO 8601 time (UTC unless it has a zone)')
    .option('--interceptor <name>', 'only events with a step of this interceptor')
    .addOption(new Option('--effect <effect>', 'only events with a step that had this effect').choices(EFFECTS))
    .option('--principal <id>', "only this principal's events; its id or its pseudonym")
    .option('--trace <id>', "only this trace's events; a trace id or a traceparent");
}

function traceIdOf(text: string): string {
  const traceId = /^(?:[\da-f]{2}-)?([\da-f]{32})(?:-|$)/.exec(text.trim().toLowerCase())?.[1];
  if (traceId === undefined) throw new ConfigError('--trace takes a trace id of 32 hex digits, or a traceparent');
  return traceId;
}

function storedFormsOf(principal: string, audit: AuditSettings): string[] {
  const key = findDigestKey(audit);
  if (key) return [principal, createDigest(key)(principal)];
  process.stderr.write('sightline: without the digestKey, --principal matches only ids as they are stored\n');
  return [principal];
}

function filterOf(flags: ExportFlags, audit: AuditSettings): EventFilter {
  const { since, until, interceptor, effect, principal, trace } = flags;
  const sinceMs = since === undefined ? undefined : parseTimeBound(since, '--since');
  const untilMs = until === undefined ? undefined : parseTimeBound(until, '--until');
  if ((sinceMs ?? -Infinity) >= (untilMs ?? Infinity)) throw new ConfigError('--since must be earlier than --until');
  const principalIds = principal === undefined ? undefined : storedFormsOf(principal, audit);
  const traceId = trace === undefined ? undefined : traceIdOf(trace);
  return { sinceMs, untilMs, interceptor, effect, principalIds, traceId };
}

/** Waits for a slow reader. False once the reader has gone, as `head` does. */
function print(text: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== 'EPIPE') reject(new Error(`cannot write the events (${error.code})`));
      else resolve(!error);
    });
  });
}

async function printEvents(flags: ExportFlags, following: Pick<ReadOptions, 'follow' | 'signal'>): Promise<number> {
  const { source, options, settings, finish } = resolveEventSource(flags);
  const filter = filterOf(flags, settings.audit);
  const { isTTY } = process.stdout;
  const csv = flags.format === 'csv';
  const render = ({ event, text }: ReadLine): string => (csv ? csvRow(event) : `${isTTY ? printable(text) : text}\n`);
  const onProgress = isTTY || following.follow ? undefined : options.onProgress;
  // The write's own callback reports the error.
  process.stdout.on('error', () => {});
  let header = csv ? CSV_HEADER : '';
  for await (const lines of readStored(source, { ...options, ...following, onProgress, keepVariants: !csv })) {
    const text =
      header +
      lines
        .filter(({ event }) => matches(event, filter))
        .map(render)
        .join('');
    header = '';
    if (text !== '' && !(await print(text))) break;
  }
  if (header !== '') await print(header);
  return finish();
}

export function registerExport(audit: Command): void {
  addOptions(audit.command('export').description('Print events. Exits 1 if a line had to be skipped.'))
    .option('--until <time>', 'before an age or a time')
    .action(async (flags: ExportFlags) => {
      if ((await printEvents(flags, {})) > 0) process.exitCode = 1;
    });
}

export function registerTail(audit: Command): void {
  addOptions(audit.command('tail').description('Print the last few events, then new ones as they come.')).action(
    async (flags: ExportFlags) => {
      const stop = new AbortController();
      for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
      await printEvents(flags, { follow: flags.since === undefined ? 'recent' : true, signal: stop.signal });
    },
  );
}
