import { plural } from '../../protocol/plural.js';
import { formatCount, formatDuration, formatPercent, formatTime } from '../format.js';
import type { Report, ReportEntry } from '../report-types.js';
import { wilson } from '../statistics.js';
import * as say from '../wording.js';
import type { LatencyChart, RateChart } from './charts.js';
import { html, type Markup } from './markup.js';

const MAX_RATE_CHARTS = 12;
const MAX_LATENCY_ROWS = 30;
const SLIVER_CALLS = 40;

interface Period {
  start: number;
  end: number;
  evaluated: number;
  wouldBlock: number;
}

export function rateSection(report: Report): Markup | false {
  const all = say.judgedEntries(report).filter(({ evaluated }) => evaluated > 0);
  const names = say.distinctNames(all);
  const charts = all
    .slice(0, MAX_RATE_CHARTS)
    .map((entry, index) => ({ name: names[index], entry, points: pointsOf(entry) }));
  const points = charts.flatMap((chart) => chart.points);
  const domain: RateChart['domain'] = [
    Math.min(...points.map(({ start }) => start)),
    Math.max(...points.map(({ end }) => end)),
  ];
  const limit = report.thresholds.maxBlockRate;
  return (
    charts.length > 0 &&
    html`<section id="rate">
      <h2>Would-block rate over time</h2>
      <p class="note">
        The share of calls in each period, with its 95% interval shaded. The dashed line is the limit. Times are UTC.
        ${all.length > charts.length && `These are the first ${charts.length} of ${formatCount(all.length)} interceptors.`}
      </p>
      <div class="grid">
        ${charts.map(
          ({ name, entry, points }) =>
            html`<figure class="card">
              <figcaption>
                ${name} <span class="note">${formatCount(entry.wouldBlock)} of ${formatCount(entry.evaluated)}</span>
              </figcaption>
              ${chart({ kind: 'rate', label: `Would-block rate of ${name}`, domain, limit, points })}
            </figure>`,
        )}
      </div>
    </section>`
  );
}

export function latencySection({ interceptors, thresholds }: Report): Markup | false {
  const names = say.distinctNames(interceptors);
  const all = interceptors.flatMap((entry, index) => [
    ...(entry.evaluated > 0 ? [{ name: `${names[index]}, audit`, ...entry.latencyMs }] : []),
    ...(entry.active.evaluated > 0 ? [{ name: `${names[index]}, enforced`, ...entry.active.latencyMs }] : []),
  ]);
  const rows = all
    .sort((a, b) => b.p99 - a.p99)
    .slice(0, MAX_LATENCY_ROWS)
    .map((row) => ({ ...row, text: formatDuration(row.p99), title: say.latency(row) }));
  return (
    rows.length > 0 &&
    html`<section id="latency">
      <h2>Latency per interceptor</h2>
      <p class="note">
        What each adds to a call when enforced, on a log scale: <b>●</b> p50, <b>○</b> p95, <b>◆</b> p99.
        ${thresholds.maxP99Ms !== null && 'The dashed line is the limit.'}
        ${all.length > rows.length && `These are the slowest ${rows.length} of ${formatCount(all.length)}.`}
      </p>
      <figure class="card">
        ${chart({ kind: 'latency', label: 'Latency per interceptor', limit: thresholds.maxP99Ms, rows })}
      </figure>
    </section>`
  );
}

/** With no block at all there is no trend to doubt, and a band would only seem to contradict the verdict. */
function pointsOf({ timeline, wouldBlock: total }: ReportEntry): RateChart['points'] {
  return periodsOf(timeline).map(({ start, end, wouldBlock, evaluated }) => {
    const rate = wouldBlock / evaluated;
    return {
      start,
      end,
      rate,
      ...(total > 0 ? wilson(wouldBlock, evaluated) : { low: 0, high: 0 }),
      title: `${formatTime(new Date(start).toISOString())}: ${formatCount(wouldBlock)} of ${plural(evaluated, 'call')} (${formatPercent(rate)})`,
    };
  });
}

/** A sliver of traffic joins its neighbour: one blocked call alone in a bucket would read as a rate of 100%. */
function periodsOf({ points, bucketMs }: ReportEntry['timeline']): Period[] {
  const sizes = points.map(({ evaluated }) => evaluated).sort((a, b) => a - b);
  const sliver = Math.min(SLIVER_CALLS, (sizes[Math.floor(sizes.length / 2)] ?? 0) / 4);
  const periods: Period[] = [];
  for (const { evaluated, wouldBlock, ...point } of points) {
    const start = Date.parse(point.start);
    const previous = periods.at(-1);
    if (previous?.end === start && Math.min(previous.evaluated, evaluated) < sliver) {
      previous.end += bucketMs;
      previous.evaluated += evaluated;
      previous.wouldBlock += wouldBlock;
    } else periods.push({ start, end: start + bucketMs, evaluated, wouldBlock });
  }
  return periods;
}

function chart(data: RateChart | LatencyChart): Markup {
  return html`<div class="chart" data-chart="${JSON.stringify(data)}">
    <p class="note">This chart needs JavaScript.</p>
  </div>`;
}
