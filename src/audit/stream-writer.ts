import { createPublicKey, type KeyObject, randomUUID, sign } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { START, writeCursor } from './cursor.js';
import type { OpenedData, SignedData } from './events.js';
import { cursorPath, ownerPath, segmentPath, sourceOf, streamBase } from './folder.js';
import {
  type Draft,
  draftOf,
  EventType,
  keyIdOf,
  MAX_EVENT_BYTES,
  NEWLINE,
  padSequence,
  sha256,
  signedBytes,
} from './format.js';
import { thisProcess } from './owner.js';
import { SegmentFiles } from './segment-files.js';

const GROUP_BYTES = 64 * 1024;

export interface StreamOptions {
  dir: string;
  service: string;
  opened: OpenedData;
  signingKey: KeyObject;
  /** Where the stream is to be shipped. */
  destination: string | undefined;
  segmentBytes: number;
  /** The policy to repeat at the head of a segment. */
  policy(): Draft | undefined;
  /** Events that had been taken did not reach the file, or the disk. */
  onLateFailure: (error: unknown, events: number) => void;
}

/** One process's stream: numbers, chains and signs its events, and rotates its segments. Throws when it cannot write. */
export class StreamWriter {
  readonly base: string;
  readonly files: SegmentFiles;
  /** Of the last event written. */
  sequence = 0;
  /** Of the last signed event. */
  signed = 0;
  /** The first sequence of the open segment. */
  segment = 0;
  bytes = 0;
  private readonly source: string;
  private readonly service: string;
  private readonly publicKey: Pick<SignedData, 'keyId' | 'publicKey'>;
  private readonly lines = Buffer.allocUnsafeSlow(GROUP_BYTES + MAX_EVENT_BYTES + 8);
  /** The events in `lines` that are not in the file yet, and the hash before them. */
  private readonly group = { events: 0, bytes: 0, hashBefore: '' };
  private hash = '';
  private headOwed: (() => void)[] = [];
  private headBytes = 0;
  private clock = { ms: 0, text: '' };

  constructor(private readonly options: StreamOptions) {
    this.base = streamBase(options.dir, randomUUID());
    this.source = sourceOf(this.base);
    this.service = JSON.stringify(options.service);
    this.files = new SegmentFiles(options.onLateFailure);
    const der = createPublicKey(options.signingKey).export({ type: 'spki', format: 'der' });
    this.publicKey = { keyId: keyIdOf(der), publicKey: der.toString('base64') };
  }

  append(draft: Draft): void {
    this.prepare();
    this.write(draft);
  }

  /** As `append`, but the event may wait for `flush`, which the caller owes before it lets anything else run. */
  appendToGroup(draft: Draft): void {
    if (this.group.events === 0) this.prepare();
    this.stage(draft);
    if (this.group.bytes >= Math.min(GROUP_BYTES, this.options.segmentBytes / 4)) this.flush();
  }

  /** Writes the waiting events with one system call. If that fails, they are reported and were never in the chain. */
  flush(): void {
    const { events } = this.group;
    try {
      if (events > 0) this.writeGroup();
    } catch (error) {
      this.options.onLateFailure(error, events);
    }
  }

  sign(kind: SignedData['kind']): void {
    this.prepare();
    if (kind === 'closed' || this.signed < this.sequence) this.writeSigned(kind);
  }

  /** A checkpoint even when nothing has happened, which shows that the writer was there. */
  checkpoint(): void {
    this.prepare();
    this.writeSigned('checkpoint');
  }

  /** Makes sure that a segment with room is open and has its head. */
  prepare(): void {
    this.flush();
    if (!this.files.isOpen || this.files.size - this.headBytes >= this.options.segmentBytes) this.rotate();
    while (this.headOwed.length > 0) {
      this.headOwed[0]?.();
      this.headOwed.shift();
      this.headBytes = this.files.size;
    }
  }

  heartbeat(): void {
    const now = new Date();
    utimesSync(ownerPath(this.base), now, now);
  }

  /** Lets others prune the last segment and ship what is left. */
  release(): void {
    rmSync(ownerPath(this.base), { force: true });
  }

  private rotate(): void {
    const { dir, destination, opened } = this.options;
    if (!this.files.isOpen) {
      // These come first, so that nobody sees a segment and takes it for one that may be pruned.
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      writeFileSync(ownerPath(this.base), `${thisProcess()}\n`, { mode: 0o600 });
      if (destination !== undefined && !existsSync(cursorPath(this.base, destination))) {
        writeCursor(this.base, destination, START);
      }
    }
    this.files.open(segmentPath(this.base, this.sequence + 1));
    this.segment = this.sequence + 1;
    this.headBytes = 0;
    const policy = this.options.policy();
    this.headOwed = [
      ...(this.sequence === 0 ? [() => this.write(draftOf(EventType.stream, opened))] : []),
      () => this.writeSigned('checkpoint'),
      ...(policy === undefined ? [] : [() => this.write(policy)]),
    ];
  }

  private writeSigned(kind: SignedData['kind']): void {
    const message = signedBytes(kind, this.source, padSequence(this.sequence + 1), this.hash);
    const signature = sign(null, message, this.options.signingKey).toString('base64');
    this.write(draftOf(EventType.stream, { kind, ...this.publicKey, signature } satisfies SignedData));
    this.signed = this.sequence;
  }

  private write(draft: Draft): void {
    this.stage(draft);
    this.writeGroup();
  }

  private writeGroup(): void {
    const { events, bytes, hashBefore } = this.group;
    this.group.events = this.group.bytes = 0;
    try {
      this.files.append(this.lines, bytes, events);
    } catch (error) {
      this.sequence -= events;
      this.hash = hashBefore;
      throw error;
    }
    this.bytes += bytes;
  }

  private stage({ type, members }: Draft): void {
    const { lines, group } = this;
    const start = group.bytes;
    const sequence = padSequence(this.sequence + 1);
    const link = this.sequence === 0 ? '' : `,"prevhash":"${this.hash}"`;
    const length = lines.write(
      `{"specversion":"1.0","type":"${type}","source":"${this.source}","id":"${sequence}","sequence":"${sequence}"` +
        `${link},"time":"${this.now()}","service":${this.service}${members}}`,
      start,
    );
    if (length > MAX_EVENT_BYTES) throw Object.assign(new RangeError('event too large'), { code: 'EMSGSIZE' });
    lines[start + length] = NEWLINE;
    if (group.events++ === 0) group.hashBefore = this.hash;
    group.bytes += length + 1;
    this.hash = sha256(lines.subarray(start, start + length));
    this.sequence++;
  }

  private now(): string {
    const ms = Date.now();
    if (ms !== this.clock.ms) this.clock = { ms, text: new Date(ms).toISOString() };
    return this.clock.text;
  }
}
