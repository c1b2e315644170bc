// The sentences that the terminal and the page share. They may hold traffic text, made printable but not escaped.
import { plural } from '../protocol/plural.js';
import {
  formatCount,
  formatDuration,
  formatLimit,
  formatList,
  formatPercent,
  formatTime,
  printable,
} from './format.js';
import type { Example, Report, ReportEntry, Verdict } from './report-types.js';
import type { Percentiles } from './statistics.js';
import { decidingEntries } from './verdict.js';

export const VERDICT_LABELS: Readonly<Record<Verdict, string>> = {
  not_ready: 'Not ready',
  not_enough_evidence: 'Not enough evidence',
  review_changes: 'Review changes',
  ready: 'Ready',
};

export const EXAMPLE_LABELS: Readonly<Record<Example['kind'], string>> = {
  would_block: 'would block',
  would_change: 'would change',
  failed: 'failed',
};

export type JudgedEntry = ReportEntry & { verdict: Verdict };

export function judgedEntries({ interceptors }: Report): JudgedEntry[] {
  return interceptors.filter((entry): entry is JudgedEntry => entry.verdict !== null);
}

export function enforcedEntries({ interceptors }: Report): ReportEntry[] {
  return interceptors.filter(({ active, verdict }) => active.evaluated > 0 || verdict === null);
}

export function headline(report: Report): string {
  const judged = decidingEntries(report.interceptors);
  if (judged.length === 0) return 'Not enough evidence';
  const ready = judged.filter(({ verdict }) => verdict === 'ready').length;
  const verb = ready === 1 || judged.length === 1 ? 'is' : 'are';
  return `${formatCount(ready)} of ${plural(judged.length, 'interceptor')} ${verb} ready to enforce`;
}

export function whyNothingToJudge({ operations }: Report): string {
  return operations === 0
    ? 'The log has no calls for this service and period. Send traffic through the proxy, then run the report again.'
    : 'No interceptor ran in audit mode. Give one "mode: audit" to see what it would do.';
}

export function period({ operations, from, to }: Report): string {
  return from && to ? `${plural(operations, 'call')} from ${formatTime(from)} to ${formatTime(to)}` : 'No calls';
}

export function limits({ thresholds: { maxBlockRate, maxChangeRate, maxP99Ms } }: Report): string {
  const latency = maxP99Ms === null ? 'any latency' : `p99 ${formatDuration(maxP99Ms)}`;
  return `Limits: block rate ${formatLimit(maxBlockRate)}, change rate ${formatLimit(maxChangeRate)}, ${latency}`;
}

export function identity({ service, version, configHash, type }: ReportEntry): string {
  const kind = type === 'mutation' ? 'mutator' : 'validator';
  return `${printable(service, 60)} · ${kind}${version ? ` ${printable(version, 30)}` : ''} · config ${shortHash(configHash)}`;
}

/** Names for a list: each as short as it can be while it differs from the others. */
export function distinctNames(entries: readonly ReportEntry[]): string[] {
  return entries.map((entry) => {
    const namesakes = entries.filter((other) => other !== entry && other.name === entry.name);
    const siblings = namesakes.filter(({ service }) => service === entry.service);
    const qualifiers = [
      ...(namesakes.length > siblings.length ? [printable(entry.service)] : []),
      ...(siblings.some(({ version }) => version !== entry.version) ? [printable(entry.version ?? 'no version')] : []),
      ...(siblings.some(({ version }) => version === entry.version) ? [shortHash(entry.configHash)] : []),
    ];
    return printable(entry.name) + (qualifiers.length > 0 ? ` (${qualifiers.join(', ')})` : '');
  });
}

export function interval({ blockRate }: ReportEntry): string {
  return `${formatPercent(blockRate.low)} to ${formatPercent(blockRate.high)}`;
}

export function latency({ p50, p95, p99 }: Percentiles): string {
  return `p50 ${formatDuration(p50)}, p95 ${formatDuration(p95)}, p99 ${formatDuration(p99)}`;
}

export function unseenTools({ unseenTools: tools, hooksTools }: ReportEntry, max: number): string | undefined {
  if (hooksTools === false) return undefined;
  if (tools === null) return 'The log has no tools/list result, so there may be tools that it never saw.';
  if (tools.length === 0) return 'It saw every tool that the upstream lists.';
  return `It never saw ${plural(tools.length, 'listed tool')}: ${formatList(tools, max)}.`;
}

/** What to do next, and the config line for it if there is one. */
export function nextStep({ mode, verdict, promote, enforcePercent, name }: ReportEntry): {
  text: string;
  line?: string;
} {
  if (mode === 'retired') return { text: 'This config is no longer in force, so --check leaves it out.' };
  if (promote === null) return { text: 'It is enforced now.' };
  const state = mode === 'canary' ? `It is enforced for ${Number(enforcePercent)}% of callers. ` : '';
  const lead =
    { ready: 'To enforce it', review_changes: 'If the patches are right' }[verdict as string] ?? 'Once it is ready';
  return { text: `${state}${lead}, set this on ${printable(name, 60)}:`, line: promote };
}

function shortHash(hash: string): string {
  return printable(hash.slice(0, 8));
}
