import { performance } from 'node:perf_hooks';
import { BoundedMap } from '../protocol/bounded-map.js';
import type { Logger } from '../protocol/logger.js';

const WINDOW_MS = 10_000;

/** Logs at most `burst` lines for a key in ten seconds. The key's next line says how many were `suppressed`. */
export type ThrottledLog = (level: keyof Logger, key: string, fields: object, message: string) => void;

export function throttle(logger: Logger, burst: number): ThrottledLog {
  const windows = new BoundedMap<string, { since: number; lines: number }>(1024);
  return (level, key, fields, message) => {
    const now = performance.now();
    const window = windows.get(key);
    if (window && now - window.since < WINDOW_MS) {
      if (++window.lines <= burst) logger[level](fields, message);
      return;
    }
    windows.set(key, { since: now, lines: 1 });
    const suppressed = window ? window.lines - burst : 0;
    logger[level](suppressed > 0 ? { ...fields, suppressed } : fields, message);
  };
}
