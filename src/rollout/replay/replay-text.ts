import type { Colors } from 'picocolors/types.js';
import { plural } from '../../protocol/plural.js';
import { formatCount, formatList, printable } from '../format.js';
import { CATEGORIES, type Category, type Difference, type ReplayResult } from './differences.js';

const MAX_MESSAGES = 20;
const MAX_DETAILS = 5;

const SECTIONS = {
  newlyBlocked: ['Newly blocked', 'red', 'by'],
  newlyAllowed: ['Newly allowed', 'yellow', 'was blocked by'],
  changedDifferently: ['Changed differently', 'magenta', 'by'],
  wouldBlock: ['Audit mode: would block', 'red', 'by'],
  wouldChange: ['Audit mode: would change', 'magenta', 'by'],
  failedOpen: ['Failed open', 'yellow', 'in'],
} as const satisfies Record<Category, readonly string[]>;

export function renderReplay(result: ReplayResult, colors: Colors): string {
  const { messages, notCompared, counts, warnings } = result;
  const totals = CATEGORIES.slice(0, 3).map(
    (category) => `${formatCount(counts[category])} ${SECTIONS[category][0].toLowerCase()}`,
  );
  const lines = [colors.bold(`Replayed ${plural(messages, 'message')}: ${totals.join(', ')}`)];
  if (notCompared > 0) {
    lines.push(
      colors.dim(`${formatCount(notCompared)} could not be compared, such as answers to requests that are now blocked`),
    );
  }
  lines.push(...warnings.map((warning) => colors.yellow(`Warning: ${warning}`)));
  for (const category of CATEGORIES.filter((each) => counts[each] > 0)) {
    const [title, colour, lead] = SECTIONS[category];
    lines.push('', colors.bold(colors[colour](`${title} (${formatCount(counts[category])})`)));
    lines.push(...result[category].slice(0, MAX_MESSAGES).flatMap((difference) => linesOf(difference, lead, colors)));
    if (counts[category] > MAX_MESSAGES)
      lines.push(`  and ${formatCount(counts[category] - MAX_MESSAGES)} more: see --json`);
  }
  return `${lines.join('\n')}\n`;
}

function linesOf(
  { line, kind, method, name, interceptors, reasons, patch, patchOmitted }: Difference,
  lead: string,
  colors: Colors,
): string[] {
  const subject = printable([method, name].filter(Boolean).join(' '), 100);
  const who = interceptors.length > 0 ? `, ${lead} ${formatList(interceptors, 5)}` : '';
  const details = [
    ...reasons,
    ...patch.map(({ op, path, value }) => `${op} ${path}${value === undefined ? '' : ` → ${JSON.stringify(value)}`}`),
  ];
  const more = Math.max(0, details.length - MAX_DETAILS) + patchOmitted;
  return [
    `  line ${line}: ${subject} ${kind}${who}`,
    ...details.slice(0, MAX_DETAILS).map((detail) => colors.dim(`    ${printable(detail, 300)}`)),
    ...(more > 0 ? [colors.dim(`    and ${formatCount(more)} more`)] : []),
  ];
}
