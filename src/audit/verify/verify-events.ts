import { statSync } from 'node:fs';
import { plural } from '../../protocol/plural.js';
import { sha256 } from '../format.js';
import type { StoredEvent } from '../parse-event.js';
import { isTorn, parseLine } from '../read-events.js';
import { type EventSource, type LineBatch, type ReadOptions, type TopicBounds, whereIs } from '../source.js';
import { storedLines } from '../stored-lines.js';
import type { TextLine } from '../text-lines.js';
import type { Head } from './heads.js';
import { Repeats } from './repeats.js';
import { type FailureKind, type NoteKind, ObservationList, type Verification } from './report.js';
import { createSignatureCheck } from './signatures.js';
import { skim } from './skim.js';
import { type Gap, type Place, StreamCheck, type StreamContext } from './stream-check.js';

export interface VerifyOptions extends Pick<ReadOptions, 'service' | 'onProgress'> {
  /** Ed25519 public keys in PEM. Without any, a log that was rewritten and signed with another key passes. */
  keys?: readonly string[];
  /** From an earlier verification. A stream that has since been cut short or removed fails. */
  heads?: readonly Head[];
}

class Verifier implements Place {
  topic: TopicBounds | undefined;
  private readonly failures = new ObservationList<FailureKind>();
  private readonly notes = new ObservationList<NoteKind>();
  private readonly streams = new Map<string, StreamCheck>();
  private readonly saved: Map<string, Head>;
  /** The streams with any event of the service asked about. The first one's word is not enough: it may be edited. */
  private readonly ofService = new Set<string>();
  /** By stream: the hash at each position up to which it was pruned. */
  private readonly pruned = new Map<string, Map<number, string>>();
  private readonly repeats = new Repeats();
  private readonly context: StreamContext;
  private batch!: LineBatch;
  private line!: TextLine;

  constructor(
    private readonly source: EventSource,
    private readonly options: VerifyOptions,
  ) {
    this.saved = new Map(options.heads?.map((head) => [head.source, head]));
    this.context = {
      fail: (failure) => this.isWanted(failure.source) && this.failures.add(failure),
      note: (note) => this.isWanted(note.source) && this.notes.add(note),
      checkSignature: createSignatureCheck(options.keys ?? []),
      onPruned: ({ source, sequence, hash }) =>
        this.pruned.set(source, (this.pruned.get(source) ?? new Map<number, string>()).set(Number(sequence), hash)),
    };
  }

  where(): string {
    return whereIs(this.batch, this.line);
  }

  kafka(): Head['kafka'] {
    const { origin, partition } = this.batch;
    return partition === undefined ? undefined : { topic: origin, partition, offset: this.line.number };
  }

  addBatch(batch: LineBatch): void {
    this.batch = batch;
    for (this.line of batch.lines) {
      const event = skim(this.line) ?? parseLine(this.line);
      if (typeof event !== 'string') this.addEvent(event, sha256(this.line.text));
      else if (!isTorn(this.line)) this.failures.add({ kind: 'unreadable', where: this.where(), message: event });
      else this.notes.add({ kind: 'torn_line', where: this.where(), message: 'the last line was not written whole' });
    }
  }

  async finish(): Promise<Verification> {
    await this.settleRepeats();
    for (const stream of this.streams.values()) this.settleStream(stream);
    for (const head of this.saved.values()) if (!this.streams.has(head.source)) this.settleAbsent(head);
    const streams = [...this.streams.values()].filter(({ source }) => this.isWanted(source));
    const { failures, notes } = this;
    if (streams.length + failures.listed.length === 0 && notes.listed.every(({ kind }) => kind === 'torn_line')) {
      failures.add({ kind: 'empty', message: 'there are no events to verify' });
    }
    const otherHeads = [...this.saved.values()].filter(({ source }) => !this.isWanted(source));
    return {
      ok: failures.listed.length === 0,
      signerVerified: (this.options.keys?.length ?? 0) > 0,
      events: streams.reduce((sum, { events }) => sum + events, 0),
      streams: streams.map((stream) => stream.summary()),
      failures: failures.listed,
      notes: notes.listed,
      failureCounts: failures.counts,
      noteCounts: notes.counts,
      heads: [...otherHeads, ...streams.flatMap(({ head }) => head ?? [])],
    };
  }

  /** Every stream is read even when one service is asked about, because any of them may hold a record of pruning. */
  private isWanted(source: string | undefined): boolean {
    const { service } = this.options;
    if (service === undefined || source === undefined) return true;
    return this.saved.get(source)?.service === service || this.ofService.has(source);
  }

  private addEvent(event: StoredEvent, hash: string): void {
    const { source } = event;
    const sequence = Number(event.sequence);
    let stream = this.streams.get(source);
    if (stream === undefined) {
      // Copies, because a slice of a line would keep its whole chunk of the file in memory.
      const [name, service] = structuredClone([source, event.service] as const);
      stream = new StreamCheck(name, service, this.batch.partition, this.saved.get(source), this.context);
      this.streams.set(name, stream);
    }
    if (event.service === this.options.service) this.ofService.add(stream.source);
    if (!stream.has(sequence)) {
      this.repeats.addOriginal(hash);
      stream.add(event, sequence, hash, this);
    } else if (this.repeats.addRepeat(event, hash, () => this.where())) {
      stream.countDuplicate(sequence);
    } else {
      const message = 'it is a repeat, and there are too many scattered repeats to compare';
      this.context.fail({ kind: 'edited', source: stream.source, sequence, where: this.where(), message });
    }
  }

  private async settleRepeats(): Promise<void> {
    const { source: from } = this;
    const isPipe = 'file' in from && (from.file === '-' || !statSync(from.file).isFile());
    const message = isPipe
      ? 'it is a repeat that matches no recent event; verify a file, not a pipe, to compare it with older ones'
      : 'it is stored twice, with different bytes';
    for (const { source, sequence, where } of await this.repeats.forgeries(() =>
      isPipe ? undefined : storedLines(from),
    )) {
      this.context.fail({ kind: 'edited', source, sequence: Number(sequence), where, message });
      const duplicates = this.streams.get(source)?.duplicates;
      if (duplicates !== undefined) duplicates.count--;
    }
  }

  private settleStream(stream: StreamCheck): void {
    const { fail, note } = this.context;
    const { source, duplicates, last } = stream;
    for (const gap of stream.gaps()) this.settleGap(stream, gap);
    if (duplicates !== undefined && duplicates.count > 0) {
      const message = `${plural(duplicates.count, 'duplicate')} with the same bytes`;
      note({ kind: 'duplicate', source, sequence: duplicates.from, lastSequence: duplicates.to, message });
    }
    const { closed, unsigned, firstSequence } = stream.summary();
    if (stream.isUnsigned && firstSequence === 1 && this.options.keys?.length) {
      fail({ kind: 'bad_signature', source, sequence: 1, lastSequence: last, message: 'the stream has no signature' });
    }
    const saved = this.saved.get(source)?.sequence ?? 0;
    if (saved > last) {
      const message = `the stream ends at ${last}, but had been signed up to ${saved}`;
      fail({ kind: 'cut_tail', source, sequence: last + 1, lastSequence: saved, message });
    } else if (!closed) {
      const message = `not closed: its process crashed or is still running; ${plural(unsigned, 'event')} unsigned`;
      note({ kind: 'unclean_end', source, sequence: last, message });
    }
  }

  private settleGap(stream: StreamCheck, gap: Gap): void {
    const { source, partition } = stream;
    const range = { source, sequence: gap.from, lastSequence: gap.to };
    const atStart = gap.from === 1;
    const firstOffset = partition === undefined ? 0 : (this.topic?.firstOffsets.get(partition) ?? 0);
    // Pruning takes the start of a stream. Only a folder can lose a segment while we are part of the way through.
    const mayBePruned = gap.hash !== undefined && (atStart || 'dir' in this.source);
    const saved = this.saved.get(source);
    const lostHead = saved !== undefined && saved.sequence <= gap.to && this.shouldBeKept(saved);
    if (atStart && firstOffset > 0 && !lostHead) {
      const message = `Kafka no longer keeps partition ${partition} before offset ${firstOffset}`;
      this.context.note({ kind: 'retention', ...range, message });
    } else if (mayBePruned && this.pruned.get(source)?.get(gap.to) === gap.hash) {
      this.context.note({ kind: 'pruned', ...range, message: 'pruned for size, under a signed record' });
    } else {
      stream.failGap(gap);
    }
  }

  /** Retention has not reached the offset at which this head was. */
  private shouldBeKept({ kafka }: Head): boolean {
    if (kafka === undefined || kafka.topic !== this.topic?.topic) return false;
    return kafka.offset >= (this.topic.firstOffsets.get(kafka.partition) ?? 0);
  }

  private settleAbsent({ source, sequence, kafka }: Head): void {
    const range = { source, sequence: 1, lastSequence: sequence };
    const firstOffset = kafka?.topic === this.topic?.topic ? this.topic?.firstOffsets.get(kafka?.partition ?? -1) : 0;
    // Pruning removes nothing from Kafka, so it explains nothing there.
    const prunedTo = this.topic === undefined ? [...(this.pruned.get(source)?.keys() ?? [])] : [];
    if (kafka !== undefined && kafka.offset < (firstOffset ?? 0)) {
      const message = `Kafka no longer keeps partition ${kafka.partition} before offset ${firstOffset}`;
      this.context.note({ kind: 'retention', ...range, message });
    } else if (prunedTo.some((end) => end >= sequence)) {
      this.context.note({ kind: 'pruned', ...range, message: 'the whole stream was pruned, under a signed record' });
    } else {
      this.context.fail({ kind: 'removed_stream', ...range, message: 'the stream is in the saved heads, and is gone' });
    }
  }
}

/** Checks that every stream is whole and unedited. Memory grows with the number of streams, not of events. */
export async function verifyEvents(source: EventSource, options: VerifyOptions = {}): Promise<Verification> {
  const verifier = new Verifier(source, options);
  let count = 0;
  for await (const batch of storedLines(source, { onTopic: (bounds) => (verifier.topic = bounds) })) {
    verifier.addBatch(batch);
    count += batch.lines.length;
    options.onProgress?.(count);
  }
  return verifier.finish();
}
