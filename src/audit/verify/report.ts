import type { Head } from './heads.js';

export type FailureKind =
  'edited' | 'gap' | 'out_of_order' | 'bad_signature' | 'loss' | 'cut_tail' | 'removed_stream' | 'unreadable' | 'empty';
export type NoteKind = 'duplicate' | 'pruned' | 'retention' | 'unclean_end' | 'torn_line' | 'late';

export interface Observation<Kind = FailureKind | NoteKind> {
  kind: Kind;
  /** The stream, and the position or range in it. Absent for a line that belongs to none. */
  source?: string;
  sequence?: number;
  lastSequence?: number;
  /** The file and line, or the partition and offset. */
  where?: string;
  message: string;
}

export interface StreamSummary {
  source: string;
  service: string;
  /** Without duplicates. */
  events: number;
  firstSequence: number;
  lastSequence: number;
  /** The last position with a good signature, and how many events follow it. */
  signedSequence: number | null;
  unsigned: number;
  keyId: string | null;
  closed: boolean;
}

export interface Verification {
  ok: boolean;
  /** Whether signatures were checked against keys that the caller trusts, or only against the embedded ones. */
  signerVerified: boolean;
  events: number;
  streams: StreamSummary[];
  /** The first 1,000 of each; the counts are of all. */
  failures: Observation<FailureKind>[];
  notes: Observation<NoteKind>[];
  failureCounts: Partial<Record<FailureKind, number>>;
  noteCounts: Partial<Record<NoteKind, number>>;
  /** Each stream's last signed position, to be kept elsewhere and given to a later run. */
  heads: Head[];
}

const MAX_LISTED = 1000;

export class ObservationList<Kind extends string> {
  readonly listed: Observation<Kind>[] = [];
  readonly counts: Partial<Record<Kind, number>> = {};

  add(observation: Observation<Kind>): void {
    this.counts[observation.kind] = (this.counts[observation.kind] ?? 0) + 1;
    if (this.listed.length < MAX_LISTED) this.listed.push(observation);
  }
}
