import type { AuditEvent } from '../audit/events.js';
import { isCrossing, OperationJoiner, traceIdOf, type OperationEvents } from './operations.js';
import { durationOf, waterfallOf, type Waterfall } from './waterfall.js';

export interface TraceQuery {
  /** Lower-case hex: a whole trace id, or its start. */
  traceId?: string;
  /** How many of the slowest matching operations to keep. */
  limit: number;
  /** Leaves out operations that began before this many milliseconds since the epoch. */
  since?: number;
}

/** The slowest matching operations, slowest first, and how many matched in all. */
export async function findWaterfalls(
  batches: AsyncIterable<readonly AuditEvent[]> | Iterable<readonly AuditEvent[]>,
  { traceId = '', limit, since = -Infinity }: TraceQuery,
): Promise<{ waterfalls: Waterfall[]; matched: number }> {
  const slowest: { operation: OperationEvents; durationMs: number }[] = [];
  let matched = 0;
  const joiner = new OperationJoiner((operation) => {
    if (Date.parse(operation.events[0].data.operation.startedAt) < since) return;
    matched++;
    const durationMs = durationOf(operation);
    const place = slowest.findLastIndex((kept) => kept.durationMs >= durationMs) + 1;
    if (place < limit) slowest.splice(place, 0, { operation, durationMs });
    if (slowest.length > limit) slowest.pop();
  });
  for await (const events of batches) {
    for (const event of events) if (isCrossing(event) && traceIdOf(event).startsWith(traceId)) joiner.add(event);
  }
  joiner.flush();
  return { waterfalls: slowest.map(({ operation }) => waterfallOf(operation)), matched };
}
