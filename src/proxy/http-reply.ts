import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { errorText, type RpcError } from '../wire/replies.js';
import { formatSseEvent, type SseFields } from '../wire/sse.js';
import { congestionOf, type Congestion } from './flow.js';
import type { Schedule } from './message-batch.js';

/** The response to one HTTP request: a single JSON body, or a stream of events. Safe to use after the caller has left. */
export class HttpReply {
  /** Sent with whichever form the response takes. */
  headers: OutgoingHttpHeaders = {};
  private isStream = false;
  private started = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly schedule: Schedule,
  ) {}

  get isOpen(): boolean {
    return !this.response.writableEnded && !this.response.destroyed;
  }

  /** Calls `listener` when the response is over, saying whether the caller left before its end. */
  onClose(listener: (left: boolean) => void): void {
    if (this.response.closed) listener(!this.response.writableEnded);
    else this.response.once('close', () => listener(!this.response.writableEnded));
  }

  openStream(): void {
    this.send(() => this.writeStreamHead());
  }

  event(fields: SseFields, data?: string): void {
    this.write(formatSseEvent(fields, data));
  }

  comment(text: string): void {
    this.write(`:${text}\n\n`);
  }

  /** The last message. On a stream the status has already gone. */
  finish(text: string, status = 200, fields: SseFields = { event: 'message' }): void {
    this.send(() => {
      if (this.isStream) return void this.response.end(formatSseEvent(fields, text));
      const length = Buffer.byteLength(text);
      this.response
        .writeHead(status, { ...this.headers, 'content-type': 'application/json', 'content-length': length })
        .end(text);
    });
  }

  refuse(status: number, error: RpcError, idText?: string): void {
    this.finish(errorText(idText, error), status);
  }

  /** Ends with no further message. */
  end(status = 202): void {
    this.send(() => {
      if (!this.isStream) this.response.writeHead(status, this.headers);
      this.response.end();
    });
  }

  /** Ends the response to a request that will get no answer. Only a stream may end without one. */
  endUnanswered(): void {
    this.openStream();
    this.end();
  }

  /** Bytes that the caller has not taken yet. */
  get backlog(): number {
    return this.response.writableLength;
  }

  readonly cut = (): void => void this.response.destroy();

  congestion(): Congestion {
    return congestionOf(this.response);
  }

  private send(write: () => void): void {
    this.schedule.depart(() => this.isOpen && write(), this.cut);
  }

  private write(text: string): void {
    this.send(() => {
      this.writeStreamHead();
      this.started = true;
      this.response.write(text);
    });
  }

  private writeStreamHead(): void {
    if (this.isStream) return;
    this.isStream = true;
    const own = {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
    };
    this.response.writeHead(200, { ...this.headers, ...own });
    // The head goes with the first event if that is already here.
    setImmediate(() => !this.started && this.isOpen && this.response.flushHeaders());
  }
}
