import type { Colors } from 'picocolors/types.js';
import { plural } from '../protocol/plural.js';
import { formatCount, formatDuration, formatPercent, formatTable, printable } from './format.js';
import type { BreakdownRow, Report, ReportEntry, Verdict } from './report-types.js';
import * as say from './wording.js';

const ROWS = 5;

const PAINT = {
  not_ready: 'red',
  not_enough_evidence: 'yellow',
  review_changes: 'magenta',
  ready: 'green',
} as const satisfies Record<Verdict, string>;

export function renderReport(report: Report, colors: Colors): string {
  const judged = say.judgedEntries(report);
  const enforced = say.enforcedEntries(report);
  const blocks = [
    [colors.bold(say.headline(report)), colors.dim(say.period(report)), colors.dim(say.limits(report))],
    report.warnings.map((warning) => colors.yellow(`Warning: ${printable(warning, 400)}`)),
    judged.length === 0 ? [say.whyNothingToJudge(report)] : [],
    ...judged.map((entry) => entryLines(entry, colors)),
    enforced.length > 0 ? enforcedLines(enforced, colors) : [],
  ];
  const paragraphs = blocks.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${paragraphs.join('\n\n')}\n`;
}

function entryLines(entry: say.JudgedEntry, colors: Colors): string[] {
  const verdict = colors[PAINT[entry.verdict]](say.VERDICT_LABELS[entry.verdict].toUpperCase());
  const { text, line } = say.nextStep(entry);
  const body = [
    ...entry.reasons,
    ...(entry.evaluated + entry.skipped + entry.missing > 0
      ? ['', ...figures(entry), ...details(entry, colors), '']
      : []),
    ...[say.unseenTools(entry, 6) ?? []].flat(),
    line ? `${text}  ${colors.bold(line)}` : text,
  ];
  const title = `${colors.bold(`${verdict}  ${printable(entry.name, 80)}`)}  ${colors.dim(say.identity(entry))}`;
  return [title, ...body.map((each) => each && `  ${each}`)];
}

function figures(entry: ReportEntry): string[] {
  const { evaluated, wouldBlock, wouldChange, failed, skipped, missing } = entry;
  const gaps = `${formatCount(failed)} failed, ${formatCount(skipped)} skipped, ${formatCount(missing)} missing`;
  const rows = [['Evaluated', `${plural(evaluated, 'call')} (${gaps})`]];
  if (evaluated > 0) {
    rows.push(
      ['Would block', `${formatCount(wouldBlock)} (95% interval ${say.interval(entry)})`],
      ['Would change', `${formatCount(wouldChange)} (${formatPercent(wouldChange / evaluated)})`],
      ['Added latency', say.latency(entry.latencyMs)],
    );
  }
  return formatTable(rows, 2);
}

/** Only what was flagged: the page and the JSON have the rest. */
function details({ byTool, byCaller, byFinding, byPath, examples }: ReportEntry, colors: Colors): string[] {
  const table = (header: string[], rows: string[][], textColumns: number, max = ROWS): string[] => {
    if (rows.length === 0) return [];
    const [head = '', ...lines] = formatTable([header, ...rows.slice(0, max)], textColumns);
    return [
      '',
      colors.dim(head),
      ...lines,
      ...(rows.length > max ? [`and ${formatCount(rows.length - max)} more`] : []),
    ];
  };
  const counts = ['calls', 'would block', 'would change'];
  const findings = byFinding.map((row) => [
    printable(row.severity, 10),
    printable(row.message, 80),
    formatCount(row.operations),
  ]);
  const paths = byPath.map((row) => [printable(row.op, 10), printable(row.path, 80), formatCount(row.operations)]);
  const traces = examples.map(({ kind, tool, traceId }) => [
    say.EXAMPLE_LABELS[kind],
    printable(tool, 40),
    printable(traceId),
  ]);
  return [
    ...table(['Tool', ...counts], flaggedRows(byTool), 1),
    ...table(['Caller', ...counts], byCaller.length > 1 ? flaggedRows(byCaller) : [], 1),
    ...table(['Finding', '', 'calls'], findings, 2),
    ...table(['Change', '', 'calls'], paths, 2),
    ...table(['Example', '', 'sightline trace …'], traces, 3, Infinity),
  ];
}

function flaggedRows(rows: readonly BreakdownRow[]): string[][] {
  return rows
    .filter(({ wouldBlock, wouldChange }) => wouldBlock + wouldChange > 0)
    .map(({ name, evaluated, wouldBlock, wouldChange, partial }) => [
      printable(name, 48),
      (partial ? '≥' : '') + formatCount(evaluated),
      formatCount(wouldBlock),
      formatCount(wouldChange),
    ]);
}

function enforcedLines(entries: readonly ReportEntry[], colors: Colors): string[] {
  const names = say.distinctNames(entries);
  const rows = entries.map(({ active }, index) => [
    `  ${names[index]}`,
    ...[active.evaluated, active.blocked, active.changed, active.failedOpen].map(formatCount),
    active.evaluated > 0 ? formatDuration(active.latencyMs.p99) : '-',
  ]);
  const [head = '', ...lines] = formatTable([
    ['Enforced', 'calls', 'blocked', 'changed', 'failed open', 'p99'],
    ...rows,
  ]);
  return [colors.bold(head), ...lines];
}
