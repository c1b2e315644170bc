import { randomFillSync } from 'node:crypto';

// Random bytes are drawn and spelled in bulk, since a call needs more than a dozen ids.
const bytes = Buffer.allocUnsafeSlow(1024);
let digits = '';
let used = 0;

function randomHex(length: number): string {
  if (used + length > digits.length) {
    digits = randomFillSync(bytes).toString('hex');
    used = 0;
  }
  return digits.slice(used, (used += length));
}

export const newTraceId = (): string => randomHex(32);
export const newSpanId = (): string => randomHex(16);
