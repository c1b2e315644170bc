import type { BoundaryContext } from '../boundary/context.js';
import type { Congestion } from './flow.js';
import type { HttpReply } from './http-reply.js';

const EVENTS_KEPT = 256;
const CHARACTERS_KEPT = 2 * 1024 * 1024;
/** Clients before this revision take an event without data for a broken message. */
const FIRST_PRIMED_REVISION = '2025-11-25';

/** The events for one call, or for the session as a whole. It outlives the connections that carry it. */
export class EventStream {
  /** Its first event has been made, so the client may know how to resume it. */
  begun = false;
  finished = false;

  constructor(
    public reply: HttpReply | undefined,
    /** The client has said that it can read events. */
    readonly acceptsEvents: boolean,
  ) {}

  get isConnected(): boolean {
    return this.acceptsEvents && (this.reply?.isOpen ?? false);
  }
}

interface KeptEvent {
  readonly id: number;
  readonly stream: EventStream;
  readonly text: string;
  delivered: boolean;
}

/** A legacy session's SSE streams, with its latest events kept for a client that reconnects. They have passed the chain. */
export class SessionStreams {
  /** For messages that belong to no call. They wait here until the client opens its GET stream. */
  readonly standalone = new EventStream(undefined, true);
  private readonly kept: KeptEvent[] = [];
  private characters = 0;
  private lastId = 0;
  private lastWritten: HttpReply | undefined;

  constructor(
    private readonly context: BoundaryContext,
    private readonly revision: () => string | undefined,
  ) {}

  send(stream: EventStream, text: string): void {
    stream.begun = true;
    const event = { id: ++this.lastId, stream, text, delivered: false };
    this.deliver(event);
    this.kept.push(event);
    this.characters += text.length;
    // The newest stays whatever its size, if nobody has had it yet.
    while (
      this.kept.length > EVENTS_KEPT ||
      (this.characters > CHARACTERS_KEPT && (this.kept.length > 1 || event.delivered))
    ) {
      const oldest = this.kept.shift();
      this.characters -= oldest?.text.length ?? 0;
      if (!oldest?.delivered) this.context.dropped('no_stream');
    }
  }

  /** A call's answer. One that nothing came before goes as plain JSON. */
  finish(stream: EventStream, text: string, status?: number): void {
    stream.finished = true;
    if (!stream.begun) return stream.reply?.finish(text, status);
    this.send(stream, text);
    stream.reply?.end();
    stream.reply = undefined;
  }

  /** Keeps a quiet connection from timing out, and gives the client an id to resume from. */
  keepAlive(stream: EventStream): void {
    if (!stream.isConnected) return;
    if (!stream.begun && (this.revision() ?? '') >= FIRST_PRIMED_REVISION) this.send(stream, '');
    else stream.reply?.comment('');
  }

  /** Serves a GET: the stream that `lastEventId` belongs to from there on, or else the standalone one. */
  connect(reply: HttpReply, lastEventId: number | undefined): void {
    const last = this.kept.find(({ id }) => id === lastEventId);
    const stream = last?.stream ?? this.standalone;
    stream.reply?.endUnanswered();
    stream.reply = reply;
    reply.openStream();
    for (const event of this.kept)
      if (event.stream === stream && (last ? event.id > last.id : !event.delivered)) this.deliver(event);
    if (stream.finished) reply.end();
  }

  congestion(): Congestion {
    return this.lastWritten?.congestion();
  }

  private deliver(event: KeptEvent): void {
    const { reply } = event.stream;
    if (!reply?.isOpen) return;
    reply.event({ event: event.text === '' ? undefined : 'message', id: String(event.id) }, event.text);
    event.delivered = true;
    if (!this.lastWritten?.congestion()) this.lastWritten = reply;
  }
}
