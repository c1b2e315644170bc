// Gathers the interleaved events of a log into operations, in bounded memory.
import type { AuditEvent, DecisionEvent, DeferredStep, ShadowEvent } from '../audit/events.js';

export type CrossingEvent = DecisionEvent | ShadowEvent;

export interface OperationEvents {
  /** In the order in which they were written. */
  readonly events: [CrossingEvent, ...CrossingEvent[]];
  /** The decisions whose shadow event has not come. */
  readonly unsettled: DecisionEvent[];
}

interface OpenOperation extends OperationEvents {
  /** A task's result can be fetched more than once, so an operation that had an interim reply is never `answered`. */
  state: 'waiting' | 'interim' | 'answered';
}

const MAX_HELD_EVENTS = 12_000;

export function isCrossing(event: AuditEvent): event is CrossingEvent {
  return event.type === 'sightline.decision.v1' || event.type === 'sightline.shadow.v1';
}

export function isDecision(event: CrossingEvent): event is DecisionEvent {
  return event.type === 'sightline.decision.v1';
}

export function traceIdOf(event: AuditEvent): string {
  return event.traceparent?.slice(3, 35) ?? '';
}

export function missingSteps({ unsettled }: OperationEvents): DeferredStep[] {
  return unsettled.flatMap((decision) => decision.data.deferred);
}

/** Hands each operation to `emit` once: when it is whole, when room runs out, or at `flush`. */
export class OperationJoiner {
  /** Operations handed on early for want of room. If more of one follows, that part is handed on as another. */
  evicted = 0;
  private readonly open = new Map<string, OpenOperation>();
  private held = 0;

  constructor(
    private readonly emit: (operation: OperationEvents) => void,
    private readonly capacity = MAX_HELD_EVENTS,
  ) {}

  /** Takes `event` over, and discards its payload. */
  add(event: CrossingEvent): void {
    const { id } = event.data.operation;
    let operation = this.open.get(id);
    if (operation) operation.events.push(event);
    else this.open.set(id, (operation = { events: [event], unsettled: [], state: 'waiting' }));
    this.held++;
    if (isDecision(event)) advance(operation, event);
    else settle(operation.unsettled, event);
    if (operation.state === 'answered' && operation.unsettled.length === 0) this.release(id, operation);
    else if (this.held > this.capacity) this.evictOldest();
  }

  flush(): void {
    for (const [id, operation] of this.open) this.release(id, operation);
  }

  private evictOldest(): void {
    for (const [id, operation] of this.open) {
      if (this.held <= this.capacity * 0.9) return;
      this.evicted++;
      this.release(id, operation);
    }
  }

  private release(id: string, operation: OpenOperation): void {
    this.open.delete(id);
    this.held -= operation.events.length;
    this.emit(operation);
  }
}

function advance(operation: OpenOperation, decision: DecisionEvent): void {
  const { data } = decision;
  if (data.payload !== undefined) data.payload = undefined;
  if (data.deferred.length > 0) operation.unsettled.push(decision);
  if (data.reply === 'interim') operation.state = 'interim';
  if (operation.state !== 'waiting' || data.event !== data.operation.method) return;
  if (data.phase === 'response' || data.status !== 'success' || data.event.startsWith('notifications/')) {
    operation.state = 'answered';
  }
}

/** Of several decisions on one event and phase, a shadow event settles the first that deferred the same interceptors. */
function settle(unsettled: DecisionEvent[], { data: shadow }: ShadowEvent): void {
  const sameCrossing = ({ data }: DecisionEvent): boolean => data.phase === shadow.phase && data.event === shadow.event;
  const sameSteps = ({ data }: DecisionEvent): boolean =>
    data.deferred.length === shadow.steps.length &&
    data.deferred.every(({ configHash }) => shadow.steps.some((step) => step.configHash === configHash));
  const exact = unsettled.length > 1 ? unsettled.findIndex((each) => sameCrossing(each) && sameSteps(each)) : -1;
  const index = exact >= 0 ? exact : unsettled.findIndex(sameCrossing);
  if (index >= 0) unsettled.splice(index, 1);
}
