import type { Logger } from '../protocol/logger.js';

/** Gives only the error's name, because its message may quote a payload. */
export function logFault(logger: Logger, error: unknown): void {
  logger.error({ error: (error as Error).name }, 'a request failed because of a fault in Sightline');
}
