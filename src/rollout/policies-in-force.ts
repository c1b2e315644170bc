import type { AuditEvent, PolicyEvent } from '../audit/events.js';
import { BoundedMap } from '../protocol/bounded-map.js';

const MAX_OPEN_STREAMS = 1000;
/** An idle writer signs a checkpoint every minute, so one that is silent for longer has crashed. */
const SILENCE_MS = 120_000;

/** A service's latest policy, and those that its other processes are still running. */
export class PoliciesInForce {
  private readonly open = new BoundedMap<string, { policy: PolicyEvent; heardAt: string }>(MAX_OPEN_STREAMS);
  private latest?: PolicyEvent;
  private heardAt = '';

  /** Takes every event of the service. */
  add(event: AuditEvent): void {
    const { source, time } = event;
    const stream = this.open.get(source);
    if (time > this.heardAt) this.heardAt = time;
    if (event.type === 'sightline.policy.v1') {
      const isRepeat = event.data.reason === 'segment' && stream !== undefined;
      if (!isRepeat && time >= (this.latest?.time ?? '')) this.latest = event;
      this.open.set(source, { policy: event, heardAt: time });
    } else if (event.type === 'sightline.stream.v1' && event.data.kind === 'closed') {
      this.open.delete(source);
    } else if (stream) {
      stream.heardAt = time;
    }
  }

  /** The latest comes last. Empty if the log has no policy. */
  list(): PolicyEvent[] {
    const { latest } = this;
    if (!latest) return [];
    const running = [...this.open.values()].filter(
      ({ heardAt }) => heardAt > latest.time && Date.parse(this.heardAt) - Date.parse(heardAt) < SILENCE_MS,
    );
    return [...running.map(({ policy }) => policy), latest];
  }
}
