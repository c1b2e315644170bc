import type {
  AuditSink,
  AuditStats,
  DecisionRecord,
  PolicyRecord,
  RefusalRecord,
  ShadowRecord,
} from '../chain/records.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import { type Logger, silentLogger } from '../protocol/logger.js';
import type { AuditSettings } from '../protocol/settings.js';
import { VERSION } from '../protocol/version.js';
import { AuditLog } from './audit-log.js';
import { Encoder } from './encoder.js';
import { sourceOf } from './folder.js';
import { type KafkaTarget, resolveKafka } from './kafka/target.js';
import type { Shipper } from './kafka/shipper.js';
import { loadKeys } from './keys.js';
import { clip, NAME_LENGTH } from './privacy.js';
import { RefusalFlood } from './refusal-flood.js';
import { resolveSettings } from './settings.js';
import { codeOf } from './system-error.js';

/** Leaves the sync itself time to finish within the second. */
const TICK_MS = 800;
const WRONG_FOLDER = new Set(['ENOTDIR', 'EEXIST', 'EACCES', 'EPERM', 'EROFS', 'ELOOP', 'ENAMETOOLONG', 'ENOENT']);

export interface AuditOptions extends AuditSettings {
  /** Names this process in its events. Default `sightline`. */
  service?: string;
  logger?: Logger;
  /** How long `close()` waits for Kafka. What is left stays on disk for the next process. Default 4 s. */
  drainTimeoutMs?: number;
}

export interface Audit extends AuditSink {
  readonly dir: string;
  /** The `source` of this process's events. */
  readonly source: string;
}

class FileAudit implements Audit {
  readonly dir: string;
  readonly source: string;
  private readonly strict: boolean;
  private readonly logger: Logger;
  private readonly encoder: Encoder;
  private readonly log: AuditLog;
  private readonly refusals: RefusalFlood;
  private readonly timer: NodeJS.Timeout;
  private readonly shipperLoaded: Promise<void> | undefined;
  private readonly drainTimeoutMs: number;
  private shipper: Shipper | undefined;
  private closing: Promise<void> | undefined;

  constructor(options: AuditOptions) {
    const { service = 'sightline', logger = silentLogger, drainTimeoutMs = 4000 } = options;
    if (typeof service !== 'string' || service === '') throw new ConfigError('must not be empty', ['service']);
    const settings = resolveSettings(options);
    const { dir, capture, identity, strict, maxSize } = settings;
    const kafka = underKey(['kafka'], () => options.kafka && resolveKafka(options.kafka));
    const keys = loadKeys(options, logger);
    this.dir = dir;
    this.strict = strict;
    this.logger = logger;
    this.drainTimeoutMs = drainTimeoutMs;
    this.encoder = new Encoder(settings, keys.digest);
    this.log = new AuditLog({
      dir,
      maxSize,
      logger,
      service: clip(service, NAME_LENGTH).replace(/\p{Cc}/gu, '\uFFFD'),
      opened: { kind: 'opened', version: VERSION, capture, identity, strict },
      signingKey: keys.signing,
      destination: kafka?.destination,
    });
    this.source = sourceOf(this.log.stream.base);
    try {
      this.log.open();
    } catch (error) {
      // A full disk may recover, and a default that nobody chose must not stop traffic. A wrong folder is a mistake.
      const cause = codeOf(error);
      const chosen = strict || options.dir !== undefined;
      if (chosen && WRONG_FOLDER.has(cause)) throw new ConfigError(`cannot write to ${dir} (${cause})`, ['dir']);
      logger.error({ cause, dir }, 'the audit log cannot be opened yet');
    }
    this.refusals = new RefusalFlood((...summary) => this.log.write(this.encoder.refusal(...summary)));
    this.timer = setInterval(() => this.tick(), TICK_MS).unref();
    this.shipperLoaded = kafka && this.startShipper(kafka);
  }

  decision(record: DecisionRecord): void | Promise<void> {
    let written: boolean;
    try {
      written = this.log.write(this.encoder.decision(record));
    } catch (error) {
      written = this.log.lose(codeOf(error));
    }
    if (!this.strict) return;
    if (!written) return Promise.reject(new Error('the decision could not be recorded'));
    return this.log.stream.files.commit().catch((error: unknown) => {
      // The first event may have reached the disk after all, and it says that the message went on.
      const correction: DecisionRecord = { ...record, status: 'audit_failed', steps: [], deferred: [] };
      if (record.status === 'success') this.guarded(() => this.log.write(this.encoder.decision(correction)));
      throw error;
    });
  }

  together(work: () => void): void {
    // A strict log must know of each event's failure at once.
    if (this.strict) work();
    else this.log.together(work);
  }

  shadow(record: ShadowRecord): void {
    this.guarded(() => this.log.write(this.encoder.shadow(record)));
  }

  refusal(record: RefusalRecord): void {
    this.guarded(() => this.refusals.add(record));
  }

  policy(record: PolicyRecord): void {
    const { encoder } = this;
    this.guarded(() => this.log.writePolicy(encoder.policy(record, record.reason), encoder.policy(record, 'segment')));
  }

  stats(): AuditStats {
    const { lost = 0, ...shipping } = this.shipper?.stats() ?? { shipped: 0, backlogBytes: 0, backlogAgeSeconds: 0 };
    return { events: this.log.stream.sequence, lost: this.log.lost + lost, ...shipping };
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    clearInterval(this.timer);
    this.guarded(() => this.refusals.flush());
    await this.log.close();
    await this.shipperLoaded;
    await this.shipper?.close(this.drainTimeoutMs);
    this.log.release();
  }

  private async startShipper(target: KafkaTarget): Promise<void> {
    try {
      const { Shipper } = await import('./kafka/shipper.js');
      this.shipper = new Shipper({ dir: this.dir, target, logger: this.logger, own: this.log.stream });
      this.shipper.start();
    } catch (error) {
      this.logger.error({ cause: codeOf(error) }, 'the Kafka shipper could not be loaded; events stay on disk');
    }
  }

  private tick(): void {
    this.guarded(() => this.refusals.tick());
    this.log.tick();
  }

  private guarded(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      this.log.lose(codeOf(error));
    }
  }
}

/** Starts a new stream in the log folder, and ships it if `kafka` is set. Throws a `ConfigError` on a bad setting. */
export function openAudit(options: AuditOptions = {}): Audit {
  return new FileAudit(options);
}
