let lastMs = NaN;
let lastText = '';

/** ISO 8601, formatted once per millisecond. */
export function isoTime(epochMs: number): string {
  if (epochMs !== lastMs) {
    lastText = new Date(epochMs).toISOString();
    lastMs = epochMs;
  }
  return lastText;
}
