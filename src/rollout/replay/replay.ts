import { plural } from '../../protocol/plural.js';
import type { TapVerdict } from '../../boundary/context.js';
import type { Limits } from '../../protocol/settings.js';
import { parseMessage, type Message } from '../../wire/message.js';
import { measure } from '../../wire/scan.js';
import { formatList } from '../format.js';
import { CATEGORIES, differencesOf, type Category, type Played, type ReplayResult } from './differences.js';
import { lineError, readRecording, type RecordingItem } from './reader.js';
import { Senders } from './senders.js';
import type { Cue, Stage } from './stage.js';

const MAX_LISTED = 10_000;
const MAX_AWAITING_VERDICT = 10_000;
/** The most that any config allows: a lower limit in the candidate blocks a message, and does not spoil the file. */
const READ_DEPTH = 1024;

export interface ReplayOptions {
  limits: Limits;
  /** Remote entries that were left off the stage. One that names no interceptor could have brought any. */
  notCalled: readonly { label: string; name?: string }[];
  withValues: boolean;
}

/** Runs `file` through the stage's policy, and closes its engine. Throws a `ConfigError` that names the line if it cannot be read. */
export async function replay(file: string, stage: Stage, options: ReplayOptions): Promise<ReplayResult> {
  const session = new Replay(file, stage, options);
  try {
    for await (const item of readRecording(file)) await session.take(item);
    return session.finish();
  } finally {
    await stage.engine.close();
  }
}

class Replay {
  private readonly senders = new Senders();
  /** A message's verdict is a later line, written when its chain had run. */
  private readonly awaitingVerdict = new Map<string, Played>();
  private readonly skipped = { torn: { count: 0, firstLine: 0 }, unknown: { count: 0, firstLine: 0 } };
  private dropped = 0;
  private readonly result: ReplayResult = {
    messages: 0,
    notCompared: 0,
    counts: byCategory(() => 0),
    warnings: [],
    ...byCategory(() => []),
  };

  constructor(
    private readonly file: string,
    private readonly stage: Stage,
    private readonly options: ReplayOptions,
  ) {}

  async take(item: RecordingItem): Promise<void> {
    if (item.kind === 'written') await this.takeWritten(item.line, item.text);
    else if (item.kind === 'message') await this.takeRecorded(item);
    else if (item.kind === 'verdict') this.takeVerdict(item);
    else if (item.kind === 'dropped') this.dropped += item.messages;
    else if (this.skipped[item.kind].count++ === 0) this.skipped[item.kind].firstLine = item.line;
  }

  finish(): ReplayResult {
    const { result, dropped } = this;
    const { torn, unknown } = this.skipped;
    for (const played of this.awaitingVerdict.values()) this.compare(played, undefined);
    if (result.messages === 0) throw lineError(this.file, 1, 'there is no message to replay');
    for (const category of CATEGORIES) result[category].sort((a, b) => a.line - b.line);
    const notCalled = this.options.notCalled.map(({ label }) => label);
    result.warnings = [
      notCalled.length > 0 &&
        `Not called without --remote: ${formatList(notCalled, 10)}. What they would block or change is missing here.`,
      dropped > 0 && `The recording was full, and left out ${plural(dropped, 'message')}.`,
      torn.count > 0 && `Skipped ${plural(torn.count, 'damaged line')}, starting at line ${torn.firstLine}.`,
      unknown.count > 0 &&
        `Skipped ${plural(unknown.count, 'line')} of an unknown kind, starting at line ${unknown.firstLine}.`,
    ].filter((warning) => warning !== false);
    return result;
  }

  private async takeWritten(line: number, text: string): Promise<void> {
    const message = this.parse(line, text);
    const from = this.senders.of(message);
    if (!from) throw lineError(this.file, line, 'a response needs a request with the same id on an earlier line');
    const cue = { time: Date.now(), from, session: '', caller: {}, message };
    // People give every request the id 1.
    this.stage.abandon(cue);
    const played = await this.play(line, cue);
    if (!played.verdict && message.kind === 'notification' && !message.method.startsWith('notifications/')) {
      throw lineError(this.file, line, 'the proxy would refuse this message: a request needs an "id"');
    }
    this.compare(played, { forwarded: text });
  }

  private async takeRecorded(item: RecordingItem & { kind: 'message' }): Promise<void> {
    const { line, ref, time, from, session = '', sessionId, principal, cohort, text } = item;
    const played = await this.play(line, {
      time,
      from,
      session,
      caller: { sessionId, principal, cohort },
      message: this.parse(line, text, 'text: '),
    });
    if (ref === undefined) return this.compare(played, { forwarded: text });
    const repeated = this.awaitingVerdict.get(ref);
    if (repeated) this.compare(repeated, undefined);
    this.awaitingVerdict.set(ref, played);
    for (const [oldRef, oldest] of this.awaitingVerdict) {
      if (this.awaitingVerdict.size <= MAX_AWAITING_VERDICT) break;
      this.awaitingVerdict.delete(oldRef);
      this.compare(oldest, undefined);
    }
  }

  private takeVerdict({ line, ref, verdict, by, text }: RecordingItem & { kind: 'verdict' }): void {
    const played = this.awaitingVerdict.get(ref);
    if (!played) return;
    this.awaitingVerdict.delete(ref);
    if (verdict === 'allowed') return this.compare(played, { forwarded: played.cue.message.text });
    if (verdict === 'changed') return this.compare(played, { forwarded: this.parse(line, text ?? '', 'text: ').text });
    this.stage.abandon(played.cue);
    this.compare(played, this.wasNotCalled(by) ? undefined : { blocked: true, by });
  }

  /** A block by an interceptor that is still in the config, and merely was not asked, has not been lifted. */
  private wasNotCalled(interceptor: string | undefined): boolean {
    if (interceptor === undefined || this.stage.engine.policy.links.some(({ name }) => name === interceptor))
      return false;
    return this.options.notCalled.some(({ name = interceptor }) => name === interceptor);
  }

  private async play(line: number, cue: Cue): Promise<Played> {
    this.result.messages++;
    const { text } = cue.message;
    const { messageSize, depth } = this.options.limits;
    const by =
      Buffer.byteLength(text) > messageSize
        ? 'limits.messageSize'
        : measure(text, depth).depth > depth
          ? 'limits.depth'
          : undefined;
    return { line, cue, ...(by ? { steps: [], verdict: { blocked: true, by } } : await this.stage.play(cue)) };
  }

  private parse(line: number, text: string, field = ''): Message {
    const message = parseMessage(text, READ_DEPTH);
    if (message.kind !== 'fault' && message.kind !== 'batch') return message;
    const why = message.kind === 'batch' ? 'a batch' : message.detail;
    throw lineError(
      this.file,
      line,
      `${field}${why}; expected a message like {"jsonrpc":"2.0","id":1,"method":"tools/list"}`,
    );
  }

  private compare(played: Played, baseline: TapVerdict | undefined): void {
    if (!baseline || !played.verdict) this.result.notCompared++;
    for (const [category, difference] of differencesOf(played, baseline, this.options.withValues)) {
      if (++this.result.counts[category] <= MAX_LISTED) this.result[category].push(difference);
    }
  }
}

function byCategory<Value>(make: () => Value): Record<Category, Value> {
  return Object.fromEntries(CATEGORIES.map((category) => [category, make()])) as Record<Category, Value>;
}
