import type { AuditStep } from '../audit/events.js';
import type { OperationEvents } from './operations.js';
import type { Example } from './report-types.js';
import { waterfallOf } from './waterfall.js';

/** An operation, with what the report groups it by. */
export interface Call {
  readonly operation: OperationEvents;
  /** Differs from call to call. */
  readonly serial: number;
  readonly time: number;
  /** The tool's name, or the method if it is not a tool call. */
  readonly tool: string;
  readonly isToolCall: boolean;
  readonly caller: string;
}

const KINDS: readonly Example['kind'][] = ['would_block', 'would_change', 'failed'];
const PER_KIND = 3;

/** A few examples of each kind: of different tools where there are any, and recent, so a backend still has the trace. */
export class Examples {
  private readonly kept: Record<Example['kind'], { call: Call; steps: readonly AuditStep[] }[]> = {
    would_block: [],
    would_change: [],
    failed: [],
  };

  offer(kind: Example['kind'], call: Call, steps: readonly AuditStep[]): void {
    const kept = this.kept[kind];
    kept.push({ call, steps });
    if (kept.length <= PER_KIND) return;
    kept.sort((a, b) => a.call.time - b.call.time);
    const repeated = kept.findIndex((older, index) =>
      kept.some((newer, later) => later > index && newer.call.tool === older.call.tool),
    );
    kept.splice(Math.max(0, repeated), 1);
  }

  summary(): Example[] {
    return KINDS.flatMap((kind) =>
      this.kept[kind].map(({ call, steps }) => {
        const waterfall = waterfallOf(call.operation);
        return {
          kind,
          traceId: waterfall.traceId,
          time: waterfall.startedAt,
          tool: call.tool,
          caller: call.caller,
          cause: steps.find(({ outcome }) => outcome === 'failed')?.cause,
          findings: steps.flatMap(({ findings }) => findings),
          patch: steps.flatMap(({ patch = [] }) => patch),
          waterfall,
        };
      }),
    );
  }
}
