import { plural } from '../../protocol/plural.js';
import { formatCount, formatDuration, formatTime, printable } from '../format.js';
import type { BreakdownRow, Example, Report } from '../report-types.js';
import type { Waterfall, WaterfallRow } from '../waterfall.js';
import * as say from '../wording.js';
import { html, table, type Cell, type Markup } from './markup.js';

export const MAX_DETAILED = 30;
const MAX_ROWS = 8;
const MAX_LINES = 6;

export function detailSections(report: Report): Markup {
  const judged = say.judgedEntries(report);
  const rest = judged.length - MAX_DETAILED;
  return html`${judged.slice(0, MAX_DETAILED).map((entry, index) => entry.evaluated > 0 && detailSection(entry, index))}
  ${rest > 0 && html`<p class="note">The details of ${plural(rest, 'more interceptor')} are in <code>report --json</code>.</p>`}`;
}

function detailSection(entry: say.JudgedEntry, index: number): Markup {
  const counts = ['Calls', 'Would block', 'Would change'];
  const findings = entry.byFinding.map((row) => [tagged(row.severity, row.message), formatCount(row.operations)]);
  const paths = entry.byPath.map((row) => [tagged(row.op, row.path), formatCount(row.operations)]);
  const firstOfKind = (example: Example): boolean =>
    entry.examples.find(({ kind }) => kind === example.kind) === example;
  return html`<section id="detail-${index}" class="detail ${entry.verdict}">
    <h2>${printable(entry.name, 80)} <span class="badge">${say.VERDICT_LABELS[entry.verdict]}</span></h2>
    <p class="note">${say.identity(entry)}</p>
    <p class="unseen">${say.unseenTools(entry, 20)}</p>
    <div class="grid">
      ${topRows(['Tool', ...counts], entry.byTool.map(breakdownCells))}
      ${topRows(['Caller', ...counts], entry.byCaller.map(breakdownCells))} ${topRows(['Finding', 'Calls'], findings)}
      ${topRows(['Shadow patch', 'Calls'], paths)}
    </div>
    ${entry.examples.map((example) => exampleCard(example, firstOfKind(example)))}
  </section>`;
}

function breakdownCells({ name, evaluated, wouldBlock, wouldChange, partial }: BreakdownRow): Cell[] {
  const count = (value: number, tone: string): Markup =>
    html`<span class="${value > 0 ? `flagged ${tone}` : 'note'}">${formatCount(value)}</span>`;
  return [
    printable(name, 80),
    (partial ? '≥' : '') + formatCount(evaluated),
    count(wouldBlock, 'block'),
    count(wouldChange, 'change'),
  ];
}

function tagged(tag: string, text: string): Markup {
  return html`<span class="tag">${printable(tag, 12)}</span> ${printable(text, 240)}`;
}

function topRows(headers: readonly string[], rows: readonly Cell[][]): Markup | false {
  return (
    rows.length > 0 &&
    html`<div class="card">${table(headers, rows.slice(0, MAX_ROWS))} ${more(rows.length - MAX_ROWS, 'more row')}</div>`
  );
}

function exampleCard(
  { kind, time, tool, caller, traceId, findings, patch, waterfall }: Example,
  open: boolean,
): Markup {
  const lines = [
    ...findings.map(({ severity, message, path }) => tagged(severity, (message ?? '') + (path ? ` at ${path}` : ''))),
    ...patch.map(({ op, path, value }) =>
      tagged(op, (path ?? '') + (value === undefined ? '' : ` → ${JSON.stringify(value)}`)),
    ),
  ];
  const tone = { would_block: 'block', would_change: 'change', failed: 'fail' }[kind];
  return html`<details class="card example" ${open && html`open`}>
    <summary>
      <span class="flagged ${tone}">${say.EXAMPLE_LABELS[kind]}</span> <b>${printable(tool, 80)}</b>
      <span class="note"
        >${formatTime(time)} · ${printable(caller, 40)} · trace <code>${printable(traceId)}</code></span
      >
    </summary>
    ${lines.slice(0, MAX_LINES).map((line) => html`<p class="finding">${line}</p>`)}
    ${more(lines.length - MAX_LINES, 'more line')} ${waterfallChart(waterfall)}
  </details>`;
}

function waterfallChart({ rows, rowsOmitted, extentMs, durationMs, result }: Waterfall): Markup {
  const percent = (milliseconds: number): string => (extentMs > 0 ? (100 * milliseconds) / extentMs : 0).toFixed(2);
  const bar = (row: WaterfallRow): Markup | false =>
    row.durationMs !== null && html`<i style="left:${percent(row.startMs)}%;width:${percent(row.durationMs)}%"></i>`;
  return html`<div class="waterfall">
      ${rows.map(
        (row) =>
          html`<div class="${row.kind} ${row.tone} ${row.background && 'background'}">
            <span class="label">${printable(row.label, 60)}</span>
            <span class="track">${bar(row)}</span>
            <span class="time">${row.durationMs !== null && formatDuration(row.durationMs)}</span>
            <span class="outcome">${printable(row.note)}</span>
          </div>`,
      )}
    </div>
    ${more(rowsOmitted, 'more row')}
    <p class="note">
      The caller waited ${formatDuration(durationMs)} (${printable(result)}). Hollow bars ran in audit mode, off its
      path.
    </p>`;
}

function more(count: number, noun: string): Markup | false {
  return count > 0 && html`<p class="note">and ${plural(count, noun)}</p>`;
}
