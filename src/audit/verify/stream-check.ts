import { plural } from '../../protocol/plural.js';
import type { PrunedData } from '../events.js';
import { EventType } from '../format.js';
import { prunedIn, type StoredEvent } from '../parse-event.js';
import type { Head } from './heads.js';
import type { FailureKind, NoteKind, Observation, StreamSummary } from './report.js';

const MAX_RUNS = 1024;
const MAX_UNSIGNED_PRUNINGS = 4096;

/** Consecutive events. A whole stream is one run, which is what keeps memory constant. */
interface Run {
  from: number;
  to: number;
  /** What its first event says came before, and the hash of its last. */
  prevhash: string | undefined;
  hash: string;
}

export interface Gap {
  from: number;
  to: number;
  /** The hash that the next event holds for `to`. */
  hash: string | undefined;
}

export interface Place {
  where(): string;
  kafka(): Head['kafka'];
}

export interface StreamContext {
  fail: (failure: Observation<FailureKind>) => void;
  note: (note: Observation<NoteKind>) => void;
  checkSignature: (event: StoredEvent) => string | undefined;
  /** Told of a record of pruning once a good signature covers it. */
  onPruned: (record: PrunedData) => void;
}

/** Follows one stream's hash chain and signatures. */
export class StreamCheck {
  events = 0;
  head: Head | undefined;
  duplicates: { count: number; from: number; to: number } | undefined;
  private readonly runs: Run[] = [];
  /** Gaps before this position have been reported already. */
  private floor = 0;
  private first = Infinity;
  private closedAt: number | undefined;
  private prunings: PrunedData[] = [];
  private onlyOpened = true;
  private readonly reported = new Set<string>();

  constructor(
    readonly source: string,
    readonly service: string,
    readonly partition: number | undefined,
    private readonly saved: Head | undefined,
    private readonly context: StreamContext,
  ) {}

  get last(): number {
    return this.runs.at(-1)?.to ?? 0;
  }

  /** It holds something that a signature ought to cover, and has none. */
  get isUnsigned(): boolean {
    return this.head === undefined && !this.onlyOpened && !this.reported.has('bad_signature');
  }

  has(sequence: number): boolean {
    return sequence <= this.last && this.runs.some(({ from, to }) => from <= sequence && sequence <= to);
  }

  /** Takes an event whose position is new. */
  add(event: StoredEvent, sequence: number, hash: string, place: Place): void {
    this.events++;
    if (sequence < this.first) this.first = sequence;
    if (sequence !== this.last + 1) this.prunings = [];
    if (sequence < this.last) this.reportLate(sequence, place);
    this.link({ from: sequence, to: sequence, prevhash: event.prevhash, hash }, place);
    const fault = this.faultOf(event, sequence, hash);
    if (fault !== undefined) this.fail('edited', sequence, fault, place);
    if (event.type === EventType.stream) this.addStreamEvent(event, sequence, hash, place);
    else this.onlyOpened = false;
  }

  countDuplicate(sequence: number): void {
    const { count = 0, from = sequence, to = sequence } = this.duplicates ?? {};
    this.duplicates = { count: count + 1, from: Math.min(from, sequence), to: Math.max(to, sequence) };
  }

  *gaps(): Iterable<Gap> {
    let expected = this.floor + 1;
    for (const { from, to, prevhash } of this.runs) {
      if (from > expected) yield { from: expected, to: from - 1, hash: prevhash };
      expected = Math.max(expected, to + 1);
    }
  }

  failGap({ from, to }: Gap): void {
    const message = `${plural(to - from + 1, 'event')} missing`;
    this.context.fail({ kind: 'gap', source: this.source, sequence: from, lastSequence: to, message });
  }

  summary(): StreamSummary {
    const { source, service, events, head, last } = this;
    return {
      source,
      service,
      events,
      firstSequence: this.first,
      lastSequence: last,
      signedSequence: head?.sequence ?? null,
      unsigned: head === undefined ? events : last - head.sequence,
      keyId: head?.keyId ?? null,
      closed: this.closedAt !== undefined,
    };
  }

  private faultOf(event: StoredEvent, sequence: number, hash: string): string | undefined {
    if (event.id !== event.sequence) return 'its id is not its sequence';
    if (event.specversion !== '1.0') return 'its specversion is not 1.0';
    if (event.service !== this.service) return "its service is not its stream's";
    if (sequence === 1 && event.prevhash !== undefined) return 'it is the first event, yet has a prevhash';
    if (sequence > (this.closedAt ?? Infinity)) return 'it comes after the stream was closed';
    if (sequence === this.saved?.sequence && hash !== this.saved.hash) return 'it differs from the saved head';
    return undefined;
  }

  private link(run: Run, place: Place): void {
    const { runs } = this;
    let index = runs.length;
    while (index > 0 && (runs[index - 1] as Run).from > run.from) index--;
    const [before, after] = [index > 0 ? runs[index - 1] : undefined, runs[index]];
    if (after?.from === run.to + 1) {
      this.join(run, after, place);
      runs.splice(index, 1);
    }
    if (before?.to === run.from - 1) this.join(before, run, place);
    else runs.splice(index, 0, structuredClone(run)); // The copy lets go of the line that `prevhash` was cut from.
    if (runs.length > MAX_RUNS) this.settleOldestRun();
  }

  private join(earlier: Run, later: Run, place: Place): void {
    if (later.prevhash !== earlier.hash) {
      this.prunings = [];
      const message = `its bytes do not have the hash that event ${later.from} holds (${place.where()})`;
      this.context.fail({ kind: 'edited', source: this.source, sequence: earlier.to, message });
    }
    earlier.to = later.to;
    earlier.hash = later.hash;
  }

  private settleOldestRun(): void {
    const { from, to, prevhash } = this.runs.shift() as Run;
    if (from > this.floor + 1) this.failGap({ from: this.floor + 1, to: from - 1, hash: prevhash });
    this.floor = Math.max(this.floor, to);
  }

  /** On a topic, events that retention removed may be shipped again. A file has no such reason. */
  private reportLate(sequence: number, place: Place): void {
    if (this.reported.has('late')) return;
    this.reported.add('late');
    const message = `it is stored after event ${this.last}`;
    if (this.partition === undefined) this.fail('out_of_order', sequence, message, place);
    else this.context.note({ kind: 'late', source: this.source, sequence, where: place.where(), message });
  }

  private addStreamEvent(event: StoredEvent, sequence: number, hash: string, place: Place): void {
    const { kind, count, since, until, cause } = event.data;
    if (kind !== 'opened') this.onlyOpened = false;
    if (kind === 'loss') {
      const text = (value: unknown): string => (typeof value === 'string' ? value.slice(0, 64) : 'unknown');
      const lost = typeof count === 'number' ? plural(count, 'event') : 'events';
      const message = `the writer could not record ${lost} from ${text(since)} to ${text(until)} (${text(cause)})`;
      this.fail('loss', sequence, message, place);
    } else if (kind === 'checkpoint' || kind === 'closed') {
      if (kind === 'closed') this.closedAt ??= sequence;
      this.addSignature(event, sequence, hash, place);
    } else {
      const record = prunedIn(event);
      if (record !== undefined && this.prunings.length < MAX_UNSIGNED_PRUNINGS) this.prunings.push(record);
    }
  }

  private addSignature(event: StoredEvent, sequence: number, hash: string, place: Place): void {
    const keyId = event.data.keyId as string;
    const expected = (this.head ?? this.saved)?.keyId ?? keyId;
    const fault =
      this.context.checkSignature(event) ??
      (keyId === expected ? undefined : `it is signed by key ${keyId}, but the stream was signed by ${expected}`);
    if (fault !== undefined) {
      // A wrong key is said once, not at every checkpoint.
      if (!this.reported.has(fault)) this.fail('bad_signature', sequence, fault, place);
      if (this.reported.size < 16 && fault.startsWith('it is signed')) this.reported.add(fault);
      this.reported.add('bad_signature');
      return;
    }
    for (const record of this.prunings.splice(0)) this.context.onPruned(record);
    if (sequence < (this.head?.sequence ?? 0)) return;
    this.head = { source: this.source, service: this.service, sequence, hash, keyId, kafka: place.kafka() };
  }

  private fail(kind: FailureKind, sequence: number, message: string, place: Place): void {
    this.context.fail({ kind, source: this.source, sequence, where: place.where(), message });
  }
}
