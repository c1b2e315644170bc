import type { Logger } from '../protocol/logger.js';
import type { LossData, PrunedData } from './events.js';
import { type Draft, draftOf, EventType } from './format.js';
import { HEARTBEAT_MS } from './owner.js';
import { prune, surveyFolder } from './prune.js';
import { type StreamOptions, StreamWriter } from './stream-writer.js';
import { codeOf } from './system-error.js';

const MAX_SEGMENT_BYTES = 16 * 1024 * 1024;
const BUSY_CHECKPOINT_MS = 10_000;
const IDLE_CHECKPOINT_MS = 60_000;
const SURVEY_MS = 60_000;
const FULL_SURVEY_MS = 200;

export interface LogOptions extends Omit<StreamOptions, 'segmentBytes' | 'policy' | 'onLateFailure'> {
  maxSize: number;
  logger: Logger;
}

/** A stream that never throws: what it cannot write it counts, and admits to once it can. */
export class AuditLog {
  readonly stream: StreamWriter;
  lost = 0;
  private readonly segmentBytes: number;
  private loss: { count: number; sinceMs: number; untilMs: number; cause: string } | undefined;
  private policy: Draft | undefined;
  /** The backlog reaches `maxSize` when the stream has written this many bytes. */
  private limit = Infinity;
  private surveyed = { ms: 0, segment: 1, full: false };
  private checkpointMs = Date.now();
  private heartbeatMs = Date.now();
  private closed = false;
  private grouping = false;

  constructor(private readonly options: LogOptions) {
    this.segmentBytes = Math.min(MAX_SEGMENT_BYTES, Math.floor(options.maxSize / 8));
    this.stream = new StreamWriter({
      ...options,
      segmentBytes: this.segmentBytes,
      policy: () => this.policy,
      onLateFailure: (error, events) => this.lose(codeOf(error), events),
    });
  }

  /** Throws if the stream cannot begin. The log stays usable, and tries again with each event. */
  open(): void {
    this.stream.prepare();
    if (this.options.destination !== undefined) this.survey();
  }

  /** Whether the event is in the file or, within `together`, on its way there. */
  write(draft: Draft): boolean {
    if (this.stream.bytes >= this.limit && !this.hasRoomAgain()) return this.lose('backlog');
    return this.writeRegardless(draft);
  }

  /** The events that `work` writes share system calls, and are in the file when this returns. */
  together(work: () => void): void {
    this.grouping = true;
    try {
      work();
    } finally {
      this.grouping = false;
      this.stream.flush();
    }
  }

  /** A policy is written even over a full backlog, because later events cannot be read without it. */
  writePolicy(draft: Draft, repeat: Draft): void {
    this.writeRegardless(draft);
    this.policy = repeat;
  }

  lose(cause: string, count = 1): false {
    if (count === 0) return false;
    const now = Date.now();
    if (this.loss === undefined) {
      this.options.logger.error({ cause, dir: this.options.dir }, 'the audit log cannot record events');
      this.loss = { count: 0, sinceMs: now, untilMs: now, cause };
    }
    this.loss.count += count;
    this.loss.untilMs = now;
    this.lost += count;
    return false;
  }

  /** Housekeeping, to be called about once a second. */
  tick(): void {
    const { stream } = this;
    const now = Date.now();
    this.attempt(() => {
      if (!stream.files.wasRemoved) return;
      this.options.logger.error({ dir: this.options.dir }, 'the open audit segment was removed; starting another');
      stream.files.retire();
    });
    const hasRoom = stream.bytes < this.limit || this.hasRoomAgain();
    if (hasRoom) this.attempt(() => this.admitLoss());
    const unsigned = stream.signed < stream.sequence;
    if (!unsigned && !hasRoom) this.checkpointMs = now;
    if (Math.abs(now - this.checkpointMs) >= (unsigned ? BUSY_CHECKPOINT_MS : IDLE_CHECKPOINT_MS)) {
      this.checkpointMs = now;
      this.attempt(() => stream.checkpoint());
    }
    if (Math.abs(now - this.heartbeatMs) >= HEARTBEAT_MS) {
      this.heartbeatMs = now;
      this.attempt(() => stream.heartbeat());
    }
    if (Math.abs(now - this.surveyed.ms) >= SURVEY_MS) this.survey();
    if (stream.files.isDirty) void stream.files.commit();
  }

  async close(): Promise<void> {
    // A process that lives for less than a tick must take its turn at pruning too.
    if (this.surveyed.ms === 0) this.survey();
    try {
      this.admitLoss();
      this.stream.sign('closed');
    } catch (error) {
      const fields = { cause: codeOf(error), lost: this.loss?.count ?? 0 };
      this.options.logger.error(fields, 'the audit stream could not be closed');
    }
    this.closed = true;
    this.stream.files.retire();
    await this.stream.files.commit().catch(() => {});
  }

  release(): void {
    this.attempt(() => this.stream.release());
  }

  private writeRegardless(draft: Draft): boolean {
    if (this.closed) return this.lose('closed');
    try {
      if (this.loss !== undefined) this.admitLoss();
      if (this.grouping) this.stream.appendToGroup(draft);
      else this.stream.append(draft);
    } catch (error) {
      return this.lose(codeOf(error));
    }
    if (this.stream.segment !== this.surveyed.segment) {
      void this.stream.files.commit();
      this.survey();
    }
    return true;
  }

  private admitLoss(): void {
    if (this.loss === undefined) return;
    this.stream.flush();
    const { count, cause, sinceMs, untilMs } = this.loss;
    const [since, until] = [new Date(sinceMs).toISOString(), new Date(untilMs).toISOString()];
    this.stream.append(draftOf(EventType.stream, { kind: 'loss', count, since, until, cause } satisfies LossData));
    this.loss = undefined;
    this.options.logger.warn({ lost: count, cause }, 'the audit log has recorded its loss');
  }

  private hasRoomAgain(): boolean {
    if (!this.surveyed.full || Math.abs(Date.now() - this.surveyed.ms) >= FULL_SURVEY_MS) this.survey();
    return this.stream.bytes < this.limit;
  }

  /** Measures the backlog, and prunes so that the open segment can fill without passing `maxSize`. */
  private survey(): void {
    if (this.closed) return;
    this.stream.flush();
    const { dir, destination, maxSize, logger } = this.options;
    const { stream } = this;
    let removed = 0;
    this.attempt(() => {
      const survey = surveyFolder(dir, destination);
      if (destination !== undefined) this.limit = stream.bytes + maxSize - survey.backlog;
      const surplus = survey.bytes + 1.5 * this.segmentBytes - maxSize;
      if (surplus > 0) removed = prune(survey, surplus, (records) => this.recordPruning(records));
    });
    if (removed > 0) logger.info({ segments: removed, dir }, 'pruned the oldest audit segments');
    this.surveyed = { ms: Date.now(), segment: stream.segment, full: stream.bytes >= this.limit };
  }

  /** Signed and synced before anything goes, or a crash would leave what looks like a gap. */
  private recordPruning(records: readonly PrunedData[]): void {
    for (const record of records) this.stream.append(draftOf(EventType.stream, record));
    this.stream.sign('checkpoint');
    this.stream.files.commitNow();
  }

  private attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.options.logger.debug({ cause: codeOf(error) }, 'audit housekeeping failed and will be tried again');
    }
  }
}
