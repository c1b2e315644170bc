// The charts are drawn in the reader's browser by Observable Plot. Each `[data-chart]` element holds its own data.
import type * as PlotLibrary from '@observablehq/plot';

export interface RateChart {
  kind: 'rate';
  label: string;
  domain: [number, number];
  limit: number;
  points: { start: number; end: number; rate: number; low: number; high: number; title: string }[];
}

export interface LatencyChart {
  kind: 'latency';
  label: string;
  limit: number | null;
  rows: { name: string; p50: number; p95: number; p99: number; text: string; title: string }[];
}

interface ChartElement {
  dataset: { chart: string };
  clientWidth: number;
  replaceChildren(chart: unknown): void;
}

/** Its source text goes into the page, so it may use nothing from outside itself. */
export function drawCharts(Plot: typeof PlotLibrary, elements: Iterable<ChartElement>): void {
  const style = { fontFamily: 'inherit', fontSize: '12px', color: 'var(--muted)', background: 'none' };
  const limitLine = { stroke: 'var(--ink)', strokeDasharray: '4 3', strokeOpacity: 0.7 };
  const short = (value: number): number => Number(value.toPrecision(3));

  const rate = ({ label, domain, limit, points }: RateChart, width: number): unknown => {
    const span = { x1: 'start', x2: 'end', inset: 0 };
    // A thin bucket's wide interval is clipped, so that it cannot flatten the rest.
    const highs = points.map(({ high }) => high).sort((a, b) => a - b);
    const typical = highs[Math.floor(highs.length / 2)] ?? 0;
    const top = Math.min(1, 1.2 * Math.max(0.001, limit, typical, ...points.map((point) => point.rate)));
    const middle = ({ start, end }: RateChart['points'][number]): Date => new Date((start + end) / 2);
    return Plot.plot({
      ariaLabel: label,
      style,
      width,
      height: 170,
      marginLeft: 46,
      marginTop: 10,
      marginBottom: 36,
      x: { type: 'utc', domain, ticks: Math.floor(width / 100), label: null },
      y: {
        domain: [0, top],
        nice: 4,
        ticks: 4,
        grid: true,
        label: null,
        tickFormat: (y: number) => `${short(y * 100)}%`,
      },
      marks: [
        Plot.rect(points, { ...span, y1: 'low', y2: 'high', fill: 'var(--band)', clip: true, title: 'title' }),
        Plot.ruleY([limit], limitLine),
        Plot.ruleY(points, { ...span, y: 'rate', stroke: 'var(--accent)', strokeWidth: 2 }),
        Plot.dot(points, { x: middle, y: 'rate', r: 2, fill: 'var(--accent)', title: 'title' }),
      ],
    });
  };

  const latency = ({ label, limit, rows }: LatencyChart, width: number): unknown => {
    const floor = 0.001;
    const at = (key: 'p50' | 'p95' | 'p99') => (row: LatencyChart['rows'][number]) => Math.max(floor, row[key]);
    const values = [
      ...rows.map(at('p50')),
      ...rows.map(at('p99')),
      ...(limit === null ? [] : [Math.max(floor, limit)]),
    ];
    const lowest = Math.floor(Math.log10(Math.min(...values)));
    const highest = Math.floor(Math.log10(Math.max(...values))) + 1;
    const ticks = Array.from({ length: highest - lowest + 1 }, (_, index) => 10 ** (lowest + index));
    const tickFormat = (x: number): string => (x >= 1000 ? `${short(x / 1000)} s` : `${short(x)} ms`);
    const dot = { y: 'name', stroke: 'var(--accent)', title: 'title' };
    const longest = Math.max(...rows.map(({ name }) => name.length));
    const marginLeft = Math.min(width * 0.45, 20 + longest * 7.2);
    return Plot.plot({
      ariaLabel: label,
      style,
      width,
      height: 40 + rows.length * 28,
      marginTop: 6,
      marginLeft,
      marginRight: 70,
      x: { type: 'log', domain: [10 ** lowest, 10 ** highest], ticks, tickFormat, grid: true, label: null },
      y: { type: 'point', domain: rows.map(({ name }) => name), label: null },
      marks: [
        Plot.axisY({
          tickSize: 0,
          fill: 'var(--ink)',
          lineWidth: (marginLeft - 12) / 13,
          textOverflow: 'ellipsis-middle',
        }),
        Plot.ruleX(limit === null ? [] : [Math.max(floor, limit)], limitLine),
        Plot.ruleY(rows, { ...dot, x1: at('p50'), x2: at('p99'), strokeWidth: 2 }),
        Plot.dot(rows, { ...dot, x: at('p99'), r: 5, symbol: 'diamond2', fill: 'var(--accent)' }),
        Plot.dot(rows, { ...dot, x: at('p95'), r: 3.5, fill: 'var(--card)' }),
        Plot.dot(rows, { ...dot, x: at('p50'), r: 4, fill: 'var(--accent)' }),
        Plot.text(rows, { y: 'name', x: at('p99'), text: 'text', dx: 12, textAnchor: 'start', fill: 'var(--ink)' }),
      ],
    });
  };

  for (const element of elements) {
    const chart = JSON.parse(element.dataset.chart) as RateChart | LatencyChart;
    const width = Math.max(280, element.clientWidth);
    element.replaceChildren(chart.kind === 'rate' ? rate(chart, width) : latency(chart, width));
  }
}
