import type { Call, Caller } from '../chain/crossing.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import type { Side } from './side.js';

const TASKS_KEPT = 10_000;
const LONGEST_KEPT_ID = 1024;

export interface TaskOrigin extends Pick<Call, 'operation' | 'began'> {
  readonly tools?: readonly string[];
}

/** Which request started each task, so that its result meets that request's response chain. */
export class TaskOrigins {
  private readonly origins: BoundedMap<string, TaskOrigin>;

  constructor(onDrop: () => void) {
    this.origins = new BoundedMap(TASKS_KEPT, onDrop);
  }

  remember(requester: Side, caller: Caller, taskId: string, origin: TaskOrigin): void {
    const size = taskId.length + (origin.operation.name?.length ?? 0);
    if (size <= LONGEST_KEPT_ID) this.origins.set(keyOf(requester, caller, taskId), origin);
  }

  recall(requester: Side, caller: Caller, taskId: string | undefined): TaskOrigin | undefined {
    return taskId === undefined ? undefined : this.origins.get(keyOf(requester, caller, taskId));
  }
}

function keyOf(requester: Side, { sessionId, principal }: Caller, taskId: string): string {
  return JSON.stringify([requester, sessionId, principal?.id, taskId]);
}
