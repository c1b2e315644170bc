import type { Colors } from 'picocolors/types.js';
import { plural } from '../protocol/plural.js';
import { formatDuration, formatTime, printable } from './format.js';
import { blameOf, type Tone, type Waterfall, type WaterfallRow } from './waterfall.js';

const PAINT = { plain: 'cyan', block: 'red', change: 'magenta', fail: 'yellow' } as const satisfies Record<
  Tone,
  string
>;

export function renderWaterfall(waterfall: Waterfall, colors: Colors, columns = 110): string {
  const { rows, traceId, service, startedAt, durationMs, result, rowsOmitted } = waterfall;
  const labels = rows.map((row) => (row.kind === 'step' ? '  ' : '') + printable(row.label, 44));
  const labelWidth = Math.max(0, ...labels.map((label) => label.length));
  const barWidth = Math.min(48, Math.max(12, columns - labelWidth - 48));
  const lines = [
    `${colors.bold(printable(waterfall.subject, 100))}  ${formatDuration(durationMs)}  ${printable(result)}`,
    colors.dim(`trace ${printable(traceId)}  ${printable(service, 60)}  ${formatTime(startedAt)}`),
    ...rows.map((row, index) => {
      const paint = colors[PAINT[row.tone]];
      const time = row.durationMs === null ? '' : formatDuration(row.durationMs);
      const note = printable(row.background ? `audit: ${row.note}` : row.note);
      const bar = paint(barOf(row, waterfall.extentMs, barWidth));
      const cells = [labels[index]?.padEnd(labelWidth), `│${bar}│`, time.padStart(8)];
      return `  ${cells.join(' ')}  ${row.tone === 'plain' ? note : paint(note)}`.trimEnd();
    }),
  ];
  if (rowsOmitted > 0) lines.push(`  and ${plural(rowsOmitted, 'more row')}`);
  if (rows.some((row) => row.background)) lines.push(colors.dim('  ░ audit mode: the caller did not wait for it'));
  const blame = blameOf(waterfall);
  if (blame) lines.push(`  Slowest interceptor: ${printable(blame)}`);
  return `${lines.join('\n')}\n`;
}

function barOf({ startMs, durationMs, background, kind }: WaterfallRow, extentMs: number, width: number): string {
  if (durationMs === null) return ' '.repeat(width);
  const cells = (milliseconds: number): number => (extentMs > 0 ? Math.max(0, (milliseconds / extentMs) * width) : 0);
  const start = Math.min(width - 1, Math.floor(cells(startMs)));
  const length = Math.min(width - start, Math.round(cells(durationMs)));
  const fill = background ? '░' : kind === 'chain' ? '─' : '█';
  const bar = length > 0 ? fill.repeat(length) : fill === '█' ? '▏' : fill;
  return (' '.repeat(start) + bar).padEnd(width);
}
