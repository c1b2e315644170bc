// The readings that chains offer. Several chains may share a process, so theirs are added up.
import type { BatchObservableResult, Meter } from '@opentelemetry/api';
import type { Gauges } from '../chain/observer.js';
import type { AuditStats } from '../chain/records.js';
import { KEY } from './catalogue.js';
import { createObservable } from './instruments.js';
import type { LabelSet } from './label-set.js';

type Reader = () => Gauges | undefined;
type Totals = { -readonly [Key in keyof AuditStats]: number };

const readers = new Set<Reader>();
const NOTHING: AuditStats = { events: 0, shipped: 0, lost: 0, backlogBytes: 0, backlogAgeSeconds: 0 };

export function addReader(read: Reader): void {
  readers.add(read);
}

export class GaugeMetrics {
  /** What closed chains had counted, so that the counters never fall. */
  readonly #retired: Totals = { ...NOTHING };
  /** An SDK may repeat a series' last value for ever, so an interceptor that is gone is reported as zero. */
  readonly #seen = new Set<string>();
  readonly #instruments;

  constructor(
    meter: Meter,
    private readonly interceptors: LabelSet,
  ) {
    this.#instruments = {
      circuitOpen: createObservable(meter, 'circuitOpen'),
      shadowQueue: createObservable(meter, 'shadowQueue'),
      events: createObservable(meter, 'auditEvents'),
      shipped: createObservable(meter, 'auditShipped'),
      lost: createObservable(meter, 'auditLost'),
      backlogBytes: createObservable(meter, 'auditBacklog'),
      backlogAgeSeconds: createObservable(meter, 'auditBacklogAge'),
    };
    meter.addBatchObservableCallback((result) => this.#observe(result), Object.values(this.#instruments));
  }

  removeReader(read: Reader): void {
    const audit = readers.delete(read) ? read()?.audit : undefined;
    if (audit) add(this.#retired, { ...audit, backlogBytes: 0, backlogAgeSeconds: 0 });
  }

  #observe(result: BatchObservableResult): void {
    const totals = { ...this.#retired };
    const lanes = new Map([...this.#seen].map((name) => [name, { open: 0, queued: 0 }]));
    for (const read of readers) {
      const gauges = read();
      if (gauges?.audit) add(totals, gauges.audit);
      for (const { name, circuitOpen, shadowQueue } of gauges?.interceptors ?? []) {
        const label = this.interceptors.label(name);
        const { open = 0, queued = 0 } = lanes.get(label) ?? {};
        lanes.set(label, { open: circuitOpen ? 1 : open, queued: queued + shadowQueue });
        this.#seen.add(label);
      }
    }
    for (const [name, { open, queued }] of lanes) {
      result.observe(this.#instruments.circuitOpen, open, { [KEY.interceptor]: name });
      result.observe(this.#instruments.shadowQueue, queued, { [KEY.interceptor]: name });
    }
    for (const key of Object.keys(totals) as (keyof Totals)[]) result.observe(this.#instruments[key], totals[key]);
  }
}

function add(totals: Totals, stats: AuditStats): void {
  totals.events += stats.events;
  totals.shipped += stats.shipped;
  totals.lost += stats.lost;
  totals.backlogBytes += stats.backlogBytes;
  totals.backlogAgeSeconds = Math.max(totals.backlogAgeSeconds, stats.backlogAgeSeconds);
}
