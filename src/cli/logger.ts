import { pino } from 'pino';
import { ConfigError } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';

const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];
const BACKLOG_BYTES = 1024 * 1024;

/** pino JSON on stderr. If nobody reads it, lines are dropped and counted instead of piling up or blocking traffic. */
export function createLogger(defaultLevel = 'info'): Logger {
  const level = process.env.SIGHTLINE_LOG_LEVEL?.trim().toLowerCase() || defaultLevel;
  if (!LEVELS.includes(level)) throw new ConfigError(`SIGHTLINE_LOG_LEVEL must be one of ${LEVELS.join(', ')}`);
  process.stderr.on('error', () => {});
  let dropped = 0;
  const write = (line: string): void => {
    if (process.stderr.writableLength > BACKLOG_BYTES) return void dropped++;
    process.stderr.write(line);
    if (dropped === 0) return;
    const lines = dropped;
    dropped = 0;
    logger.warn({ lines }, 'log lines were dropped, because stderr was not being read');
  };
  const logger = pino({ level, name: 'sightline', base: { pid: process.pid } }, { write });
  return logger;
}
