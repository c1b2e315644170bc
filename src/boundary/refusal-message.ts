import type { RefusalReason } from '../chain/records.js';

export type { RefusalReason };

export function refusalMessage(reason: RefusalReason, detail: string): string {
  return reason === 'limit' ? `Refused: over the proxy's ${detail}` : `Refused: ${detail}`;
}
