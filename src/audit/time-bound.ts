import { ConfigError } from '../protocol/errors.js';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const AGO = /^(\d+(?:\.\d+)?) ?(ms|[smhdw])$/;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** Epoch milliseconds from an age such as `24h`, or an ISO 8601 time. With no zone it is UTC, as events are. */
export function parseTimeBound(text: string, flag: string): number {
  const [, amount, unit = ''] = AGO.exec(text.trim()) ?? [];
  if (amount !== undefined) return Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0);
  const [, day, time = '00:00', zone = 'Z'] = MOMENT.exec(text.trim()) ?? [];
  const ms = Date.parse(`${day}T${time}${zone.toUpperCase()}`);
  // Date.parse takes the 30th of February for a day in March.
  if (day !== undefined && !Number.isNaN(ms) && new Date(day).toISOString().startsWith(day)) return ms;
  throw new ConfigError(
    `${flag} takes an age such as 24h or 7d, or a time such as 2026-03-01T09:00:00Z, not "${text}"`,
  );
}
