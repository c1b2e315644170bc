import type { ListenAddress } from '../protocol/settings.js';

const QUANTITY = /^(\d+(?:\.\d+)?) ?([a-z]*)$/;
const DURATIONS = new Map(
  Object.entries({ '': 1, ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 }),
);
const SIZES = new Map(
  Object.entries({
    '': 1,
    b: 1,
    kb: 1e3,
    mb: 1e6,
    gb: 1e9,
    tb: 1e12,
    kib: 2 ** 10,
    mib: 2 ** 20,
    gib: 2 ** 30,
    tib: 2 ** 40,
  }),
);

function parseQuantity(value: string | number, units: ReadonlyMap<string, number>): number | undefined {
  const [, amount, unit = ''] = QUANTITY.exec(String(value).trim().toLowerCase()) ?? [];
  const factor = units.get(unit);
  return amount === undefined || factor === undefined ? undefined : Number(amount) * factor;
}

/** `200ms`, `5s`, `24h`, or a number of milliseconds. Undefined if it is none of those. */
export function parseDuration(value: string | number): number | undefined {
  return parseQuantity(value, DURATIONS);
}

/** `64MiB`, `1GB`, or a number of bytes. Undefined if it is none of those. */
export function parseSize(value: string | number): number | undefined {
  const bytes = parseQuantity(value, SIZES);
  return bytes && Math.floor(bytes);
}

/** `HOST:PORT`, `[::1]:PORT`, or a port on loopback. Undefined if it is none of those. */
export function parseListen(value: string | number): ListenAddress | undefined {
  const [, bracketed, host, port] =
    /^(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?(\d{1,5})$/.exec(String(value).trim()) ?? [];
  if (port === undefined || Number(port) > 65_535) return undefined;
  return { host: bracketed ?? (host || '127.0.0.1'), port: Number(port) };
}

export function parseHttpUrl(value: string): URL | undefined {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  return url?.protocol === 'http:' || url?.protocol === 'https:' ? url : undefined;
}
