import { otherSide, type Side } from '../../boundary/side.js';
import { BoundedMap } from '../../protocol/bounded-map.js';
import type { Message, RequestId } from '../../wire/message.js';

const FROM_SERVER =
  /^(?:sampling\/|elicitation\/|roots\/|notifications\/(?:message|progress|tasks|elicitation|resources|tools|prompts|subscriptions)\b)/;

/** Tells who sent each hand-written message, since those do not say. */
export class Senders {
  private readonly askers = {
    client: new BoundedMap<RequestId, true>(10_000),
    server: new BoundedMap<RequestId, true>(10_000),
  };

  /** Nobody, for a response to no earlier request. */
  of(message: Message): Side | undefined {
    if (message.kind === 'response') {
      const { id } = message;
      // Where both sides used an id, the server's question came in the middle of the client's call.
      const asker = (['server', 'client'] as const).find((side) => id !== null && this.askers[side].delete(id));
      return asker ? otherSide(asker) : id === null ? 'server' : undefined;
    }
    const side = FROM_SERVER.test(message.method) ? 'server' : 'client';
    if (message.kind === 'request') this.askers[side].set(message.id, true);
    return side;
  }
}
