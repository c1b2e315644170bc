import type { Call, Crossing, Decision } from '../chain/crossing.js';
import { RpcCode } from '../protocol/errors.js';
import { wait, type Steps } from '../protocol/eventually.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import type { Direction, Phase } from '../protocol/interceptor.js';
import { hasLookalike, PROTOCOL_KEYS } from '../wire/lookalikes.js';
import type { RpcError } from '../wire/replies.js';
import type { BoundaryContext } from './context.js';
import { labelOf } from './label.js';
import { refusalMessage, type RefusalReason } from './refusal-message.js';
import type { Side } from './side.js';

export const NO_PARAMS = Object.freeze({});

/** Ends the screening of a message that may not move on. */
export class Stopped extends Error {
  constructor(readonly why: { decision: Decision } | { error: RpcError }) {
    super('stopped');
  }
}

export type Particulars = Pick<Crossing, 'received' | 'tools' | 'reply' | 'partial' | 'only' | 'request'>;

export function directionOf({ role }: BoundaryContext, from: Side): Direction {
  return from === role ? 'sending' : 'receiving';
}

export function isHooked({ policy }: Pick<Call, 'policy'>, event: string, phase: Phase): boolean {
  return policy.plan(event, phase).links.length > 0;
}

/** Every SEP event and every hooked method gets a decision in both phases, whether or not an interceptor matched. */
export function isRecorded(call: Call, event: string, phase: Phase): boolean {
  return (
    SEP_EVENTS.has(event) ||
    isHooked(call, event, phase) ||
    isHooked(call, event, phase === 'request' ? 'response' : 'request')
  );
}

/** Takes the payloads of one message through their chains. */
export class Screening {
  constructor(
    readonly context: BoundaryContext,
    readonly call: Call,
    readonly from: Side,
    private readonly size: number,
  ) {}

  /** Gives what may move on, which is `payload` itself if nothing changed, or throws `Stopped`. */
  *cross(
    event: string,
    phase: Phase,
    payload: unknown,
    particulars: Particulars = {},
    call = this.call,
  ): Steps<unknown> {
    if (!isRecorded(call, event, phase)) return payload;
    // A whole message's keys were checked when it was parsed.
    if (particulars.received === undefined) this.checkKeys(payload, phase);
    const { received, tools, reply, partial, only, request } = particulars;
    const direction = directionOf(this.context, this.from);
    const crossing = {
      event,
      label: labelOf(event),
      phase,
      direction,
      payload,
      size: this.size,
      received,
      tools,
      reply,
      partial,
      only,
      request,
    };
    const decision = yield* wait(this.context.engine.decide(call, crossing));
    if (decision.record.status !== 'success') throw new Stopped({ decision });
    return decision.payload;
  }

  checkKeys(value: unknown, kind: keyof typeof PROTOCOL_KEYS): void {
    if (hasLookalike(value, PROTOCOL_KEYS[kind]))
      this.refuse('a protocol key is spelled in another case', RpcCode.invalidRequest);
  }

  /** Records a refusal and stops the message. `detail` is a fixed phrase. */
  refuse(detail: string, code: number, reason: RefusalReason = 'ambiguous'): never {
    this.context.refuse({ reason, detail, from: this.from, method: this.call.operation.method }, this.call.caller);
    throw new Stopped({ error: { code, message: refusalMessage(reason, detail) } });
  }
}
