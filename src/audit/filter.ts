import type { Effect } from '../chain/records.js';
import type { DecisionData } from './events.js';
import { isCrossing, type StoredEvent } from './parse-event.js';

export const EFFECTS: readonly Effect[] = ['none', 'changed', 'blocked', 'failed_open', 'would_change', 'would_block'];

export interface EventFilter {
  /** Epoch milliseconds: from `sinceMs`, and before `untilMs`. */
  sinceMs?: number;
  untilMs?: number;
  /** With `effect`, both must hold for one step. */
  interceptor?: string;
  effect?: Effect;
  /** The forms in which one principal's id may be stored. */
  principalIds?: readonly string[];
  traceId?: string;
}

export function matches(event: StoredEvent, filter: EventFilter): boolean {
  const { sinceMs, untilMs, interceptor, effect, principalIds, traceId } = filter;
  const { principal, steps = [] } = event.data as Partial<DecisionData>;
  if (sinceMs !== undefined && !(Date.parse(event.time) >= sinceMs)) return false;
  if (untilMs !== undefined && !(Date.parse(event.time) < untilMs)) return false;
  if (traceId !== undefined && event.traceparent?.slice(3, 35) !== traceId) return false;
  if (principalIds !== undefined && !principalIds.some((id) => id === principal?.id)) return false;
  if (interceptor === undefined && effect === undefined) return true;
  return (
    isCrossing(event) &&
    steps.some(
      (step) => step.interceptor === (interceptor ?? step.interceptor) && step.effect === (effect ?? step.effect),
    )
  );
}
