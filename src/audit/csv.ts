import type { AuditStep, DecisionData, RefusalData } from './events.js';
import { isCrossing, type StoredEvent } from './parse-event.js';
import { printable } from './printable.js';

type Data = Partial<DecisionData & RefusalData>;
type Column = (data: Data, event: StoredEvent) => unknown;

/** A stored file may hold anything where text belongs. */
function textOf(value: unknown): string {
  if (value == null) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function words(...parts: unknown[]): string {
  return parts.map(textOf).filter(Boolean).join(' ');
}

function eachStep(describe: (step: AuditStep) => string[]): Column {
  return (data, event) => (isCrossing(event) ? data.steps?.flatMap(describe).join(' | ') : undefined);
}

const COLUMNS: Record<string, Column> = {
  time: (_, { time }) => time,
  service: (_, { service }) => service,
  source: (_, { source }) => source,
  sequence: (_, { sequence }) => Number(sequence),
  type: (_, { type }) => type,
  trace_id: (_, { traceparent }) => textOf(traceparent).slice(3, 35),
  operation_id: ({ operation }) => operation?.id,
  event: ({ event, method }) => event ?? method,
  name: ({ operation }) => operation?.name,
  phase: ({ phase }) => phase,
  direction: ({ direction }) => direction,
  principal: ({ principal }) => principal?.id ?? principal?.type,
  session: ({ sessionId }) => sessionId,
  status: ({ status }) => status,
  refused_by: ({ refusedBy }) => refusedBy,
  blocked_by: ({ blockedBy }) => blockedBy,
  reply: ({ reply }) => reply,
  http_status: ({ httpStatus }) => httpStatus,
  duration_ms: ({ durationMs }) => durationMs,
  upstream_ms: ({ upstreamMs }) => upstreamMs,
  steps: eachStep(({ interceptor, outcome, cause, effect }) => [words(`${interceptor}:`, outcome, cause, effect)]),
  findings: eachStep(({ interceptor, findings }) =>
    findings.map(({ severity, path, message }) => words(`${interceptor}:`, severity, path, message)),
  ),
  patch: eachStep(({ interceptor, patch = [] }) => patch.map(({ op, path }) => words(`${interceptor}:`, op, path))),
  data: (data, event) => (isCrossing(event) ? undefined : data),
};

/** Also after a semicolon, where spreadsheets in many countries start a new cell whatever the quotes say. */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value: unknown): string {
  const text = printable(textOf(value)).replace(FORMULA, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const CSV_HEADER = `${Object.keys(COLUMNS).join(',')}\r\n`;

/** One RFC 4180 row, on one line, with no cell that a spreadsheet would run. */
export function csvRow(event: StoredEvent): string {
  const cells = Object.values(COLUMNS).map((column) => cell(column(event.data, event)));
  return `${cells.join(',')}\r\n`;
}
