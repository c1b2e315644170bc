import type { Incoming } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import type { Outgoing } from '../boundary/exchange.js';
import { startChild, type Child, type ChildExit } from '../child/child.js';
import { scrubText } from '../detect/index.js';
import { within } from '../protocol/eventually.js';
import type { Frame } from '../wire/message.js';
import type { Congestion } from './flow.js';
import { LineWriter, readLines, type LineHandlers } from './line-stream.js';
import type { CommandUpstream } from './settings.js';

const STALL_MS = 2000;
const LONGEST_BACKLOG = 64 * 1024 * 1024;
const STRAY_LINES_LOGGED = 100;
const LONGEST_LOGGED_LINE = 512;

export type StartLink = (handlers: LineHandlers) => ChildLink;

/** A stdio server that we started. */
export class ChildLink {
  /** Settles, with a sentence that says what happened, once the child has gone and its output has been read. */
  readonly ended: Promise<{ why: string; failed: boolean }>;
  private readonly child: Child;
  private readonly writer: LineWriter;
  private strayLines = 0;
  private stall: Congestion;

  constructor(
    upstream: CommandUpstream,
    private readonly context: BoundaryContext,
    handlers: LineHandlers,
  ) {
    this.child = startChild(upstream);
    this.writer = new LineWriter(this.child.stdin);
    const onMessage = (message: Incoming, frame: Frame): void => {
      if (message.kind === 'fault' && !message.isRequest && !message.isResponse) this.logStrayLine(frame);
      handlers.onMessage(message, frame);
    };
    const read = readLines(this.child.stdout, context.limits, { ...handlers, onMessage });
    // A server that has closed its output can answer nothing, even if it lives on.
    void read.then(() => this.child.stop());
    this.ended = Promise.all([this.child.exited, read]).then(([exit]) => ({
      why: describe(exit),
      failed: exit.code !== 0,
    }));
  }

  send(text: string, outgoing?: Outgoing): void {
    if (this.child.stdin.writableLength < Math.max(LONGEST_BACKLOG, this.context.limits.messageSize))
      return this.writer.write(text);
    this.context.dropped('upstream_not_reading');
    if (outgoing?.message.kind === 'request') outgoing.exchange?.fail('The upstream is not reading');
  }

  /** It lasts only so long: a reader that stayed paused for a stuck child would never see its own client leave. */
  congestion(): Congestion {
    const drained = this.writer.congestion();
    if (!drained || drained === this.stall) return undefined;
    return within(STALL_MS, drained).then(() => void (this.stall = drained));
  }

  endInput(): void {
    this.writer.flush();
    this.child.stdin.end();
  }

  async stop(): Promise<void> {
    // The caller may be in the middle of a batch, whose lines must not leave before their audit events are written.
    await Promise.resolve();
    this.writer.flush();
    return this.child.stop();
  }

  private logStrayLine(frame: Frame): void {
    if (++this.strayLines > STRAY_LINES_LOGGED) return;
    const text = Buffer.isBuffer(frame) && frame.length <= LONGEST_LOGGED_LINE ? frame.toString() : undefined;
    // Anything that looks like JSON may be a piece of a payload.
    const line = text === undefined || /[{}"]/.test(text) ? undefined : scrubText(text);
    this.context.logger.warn({ line }, 'the upstream wrote a line that is not JSON-RPC; it was not forwarded');
  }
}

function describe({ code, signal, error }: ChildExit): string {
  if (error !== undefined) return `The upstream failed: ${error}`;
  return signal ? `The upstream was ended by ${signal}` : `The upstream exited with code ${code}`;
}
