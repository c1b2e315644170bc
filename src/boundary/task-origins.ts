import type { Call, Caller } from '../chain/crossing.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import type { Side } from './side.js';

const TASKS_KEPT = 10_000;
const LONGEST_KEPT_ID = 1024;

export interface TaskOrigin extends Pick<Call, 'operation' | 'began'> {
  readonly tools?: readonly string[];
}

/** Which request started each task, so that its result meets that request's response chain. */
export class TaskOrigins {
  private readonly origins: BoundedMap<string, TaskOrigin | undefined>;

  constructor(onDrop: () => void) {
    this.origins = new BoundedMap(TASKS_KEPT, onDrop);
  }

  remember(requester: Side, caller: Caller, taskId: string, origin: TaskOrigin): void {
    const size = taskId.length + (origin.operation.name?.length ?? 0);
    if (size > LONGEST_KEPT_ID || !SEP_EVENTS.has(origin.operation.method)) return;
    const key = keyOf(requester, caller, taskId);
    const earlier = this.origins.get(key);
    const agrees =
      earlier?.operation.method === origin.operation.method && earlier.operation.name === origin.operation.name;
    // A task that two requests claim is unknown, or the server could choose the milder of their chains.
    this.origins.set(key, this.origins.has(key) && !agrees ? undefined : origin);
  }

  recall(requester: Side, caller: Caller, taskId: string | undefined): TaskOrigin | undefined {
    return taskId === undefined ? undefined : this.origins.get(keyOf(requester, caller, taskId));
  }
}

function keyOf(requester: Side, { sessionId, principal }: Caller, taskId: string): string {
  return JSON.stringify([requester, sessionId, principal?.id, taskId]);
}
