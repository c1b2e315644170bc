import { formatCount, formatDuration, formatPercent, printable } from '../format.js';
import type { Report, Verdict } from '../report-types.js';
import * as say from '../wording.js';
import { MAX_DETAILED } from './detail-sections.js';
import { html, table, type Markup } from './markup.js';

const CARDS_AT_A_GLANCE = 5;

/** So that a verdict reads without colour. */
const SIGNS: Readonly<Record<Verdict, string>> = {
  not_ready: '✕',
  not_enough_evidence: '?',
  review_changes: '!',
  ready: '✓',
};

export function verdictSection(report: Report): Markup {
  const judged = say.judgedEntries(report);
  return html`<section id="verdicts" aria-label="Verdicts">
    ${report.warnings.map((warning) => html`<p class="card warning">${printable(warning, 400)}</p>`)}
    ${judged.length === 0 && html`<p class="card verdict not_enough_evidence empty">${say.whyNothingToJudge(report)}</p>`}
    ${judged.length > CARDS_AT_A_GLANCE && overview(judged)} ${judged.map(verdictCard)}
  </section>`;
}

function overview(entries: readonly say.JudgedEntry[]): Markup {
  const names = say.distinctNames(entries);
  const headers = ['Interceptor', 'Verdict', 'Calls', 'Would block', '95% interval', 'Would change', 'p99'];
  const rows = entries.map((entry, index) => [
    html`<a href="#verdict-${index}">${names[index]}</a>`,
    html`<span class="flagged ${entry.verdict}">${say.VERDICT_LABELS[entry.verdict]}</span>`,
    formatCount(entry.evaluated),
    formatCount(entry.wouldBlock),
    say.interval(entry),
    formatCount(entry.wouldChange),
    entry.evaluated > 0 ? formatDuration(entry.latencyMs.p99) : '–',
  ]);
  return html`<div class="card overview">${table(headers, rows)}</div>`;
}

function verdictCard(entry: say.JudgedEntry, index: number): Markup {
  const { verdict, evaluated, wouldBlock, wouldChange, failed, skipped, missing, latencyMs } = entry;
  const { text, line } = say.nextStep(entry);
  const name = printable(entry.name, 80);
  const measured = evaluated > 0;
  const gaps = Object.entries({ failed, skipped, missing }).filter(([, count]) => count > 0);
  return html`<article id="verdict-${index}" class="card verdict ${verdict}">
    <div>
      <h3>
        <span class="badge"><span aria-hidden="true">${SIGNS[verdict]}</span> ${say.VERDICT_LABELS[verdict]}</span>
        ${measured && index < MAX_DETAILED ? html`<a href="#detail-${index}">${name}</a>` : name}
      </h3>
      <p class="note">${say.identity(entry)}</p>
      <ul>
        ${entry.reasons.map((reason) => html`<li>${reason}</li>`)}
      </ul>
      <p>${text} ${line && html`<code class="line">${line}</code>`}</p>
    </div>
    <dl>
      ${figure('Calls evaluated', formatCount(evaluated), gaps.map(([kind, count]) => `${formatCount(count)} ${kind}`).join(', '))}
      ${figure('Would block', formatCount(wouldBlock), measured ? `95%: ${say.interval(entry)}` : '')}
      ${figure('Added at p99', measured ? formatDuration(latencyMs.p99) : '–', measured ? `p50 ${formatDuration(latencyMs.p50)}` : '')}
      ${figure('Would change', formatCount(wouldChange), measured ? `${formatPercent(wouldChange / evaluated)} of calls` : '')}
    </dl>
  </article>`;
}

function figure(label: string, value: string, note: string): Markup {
  return html`<div>
    <dt>${label}</dt>
    <dd>${value}<small>${note}</small></dd>
  </div>`;
}

export function enforcedSection(report: Report): Markup | false {
  const entries = say.enforcedEntries(report);
  const headers = ['Interceptor', 'Calls', 'Blocked', 'Changed', 'Failed', 'Failed open', 'p99'];
  const rows = entries.map((entry) => {
    const { evaluated, blocked, changed, failed, failedOpen, latencyMs } = entry.active;
    return [
      html`${printable(entry.name, 80)} <span class="note">${say.identity(entry)}</span>`,
      ...[evaluated, blocked, changed, failed, failedOpen].map(formatCount),
      evaluated > 0 ? formatDuration(latencyMs.p99) : '–',
    ];
  });
  return (
    rows.length > 0 &&
    html`<section id="enforced">
      <h2>Already enforced</h2>
      <div class="card">${table(headers, rows)}</div>
    </section>`
  );
}
