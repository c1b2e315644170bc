// Sends the log to Kafka at its own pace: this process's stream, and those that ended processes left behind.
import type { Logger } from '../../protocol/logger.js';
import { backlogOf, isClaimed, readCursor, START } from '../cursor.js';
import { listStreams, type StreamFiles } from '../folder.js';
import { isBeingWritten, thisProcess } from '../owner.js';
import type { StreamWriter } from '../stream-writer.js';
import { describeKafkaError, kafkaErrorType } from './client.js';
import { EventProducer } from './producer.js';
import { Shipment } from './shipment.js';
import type { KafkaTarget } from './target.js';

/** Before compression; half of a broker's default limit. */
const BATCH_BYTES = 512 * 1024;
const LINGER_MS = 200;
const IDLE_MS = 500;
const ADOPT_MS = 10_000;
const MAX_RETRY_MS = 5000;
const COMPLAIN_MS = 60_000;
const MAX_ADOPTED = 1000;
const TOO_LARGE = new Set(['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE']);
/** What a broker says while a new topic or leader settles. */
const SETTLING = new Set(['UNKNOWN_TOPIC_OR_PARTITION', 'LEADER_NOT_AVAILABLE', 'NOT_LEADER_FOR_PARTITION']);

export interface ShipperOptions {
  dir: string;
  target: KafkaTarget;
  logger: Logger;
  own?: StreamWriter;
}

export interface ShipperStats {
  shipped: number;
  lost: number;
  backlogBytes: number;
  backlogAgeSeconds: number;
}

export class Shipper {
  private readonly own: Shipment | undefined;
  /** Each with the bytes that it had waiting. */
  private readonly adopted = new Map<string, { shipment: Shipment; bytes: number }>();
  private producer: EventProducer | undefined;
  private batchBytes = BATCH_BYTES;
  private shipped = 0;
  private lost = 0;
  private adoptedMs = 0;
  private complainedMs = 0;
  private running: Promise<void> | undefined;
  private wake: (() => void) | undefined;
  private state: 'open' | 'closing' | 'stopped' = 'open';

  constructor(private readonly options: ShipperOptions) {
    const { own, target } = options;
    const segments = (current: number): number[] =>
      own && own.segment > current ? Shipment.segmentsOnDisk(own.base) : [];
    this.own = own && new Shipment(own.base, target.destination, START, true, segments);
  }

  start(): void {
    this.running = this.run();
  }

  stats(): ShipperStats {
    let backlogBytes = this.ownBacklog();
    let oldestMs = (backlogBytes > 0 ? this.own?.waitingSinceMs : undefined) ?? Infinity;
    for (const { shipment, bytes } of this.adopted.values()) {
      backlogBytes += Math.max(0, bytes - shipment.shippedBytes);
      oldestMs = Math.min(oldestMs, shipment.waitingSinceMs ?? Infinity);
    }
    const backlogAgeSeconds = Math.max(0, Date.now() - oldestMs) / 1000;
    return { shipped: this.shipped, lost: this.lost, backlogBytes, backlogAgeSeconds };
  }

  /** Takes on a stream whose writer has ended. */
  async adopt(stream: StreamFiles): Promise<void> {
    const { destination } = this.options.target;
    // Listed again, as its writer may have added a segment just before it ended.
    const files = stream.hasOwner ? { ...stream, segments: Shipment.segmentsOnDisk(stream.base) } : stream;
    const cursor = { ...readCursor(stream.base, destination), shipper: thisProcess() };
    const shipment = new Shipment(
      stream.base,
      destination,
      cursor,
      stream.owed.includes(destination),
      () => files.segments,
    );
    shipment.save();
    this.adopted.set(stream.base, { shipment, bytes: backlogOf(files, cursor) });
    // Learns the backlog's age even while Kafka is down.
    await shipment.next(0);
  }

  /** Sends one batch of each stream that has one, and says whether more is waiting. Throws if Kafka fails. */
  async pass(): Promise<boolean> {
    let more = await this.shipOwn();
    for (const [base, { shipment }] of this.adopted) {
      if (await this.shipBatch(shipment)) {
        more = true;
        // Keeps a long queue of old streams from holding up new events.
        if (this.ownBacklog() > this.batchBytes) await this.shipOwn();
      } else {
        this.adopted.delete(base);
        shipment.finish();
      }
    }
    return more;
  }

  /** Sends what it can within `timeoutMs`, and gives up at once if Kafka is down. */
  async close(timeoutMs: number): Promise<void> {
    this.state = 'closing';
    this.wake?.();
    const deadline = setTimeout(() => this.stop(), timeoutMs);
    await this.running;
    clearTimeout(deadline);
    this.stop();
    const { backlogBytes } = this.stats();
    if (this.ownBacklog() === 0) this.own?.finish();
    for (const { shipment } of this.adopted.values()) {
      shipment.cursor = { ...shipment.cursor, shipper: undefined };
      shipment.save();
    }
    if (backlogBytes > 0 && this.own !== undefined) {
      const message = 'audit events are still on disk; the next process or `sightline audit ship` will send them';
      this.options.logger.warn({ backlogBytes, dir: this.options.dir }, message);
    }
  }

  private stop(): void {
    this.state = 'stopped';
    this.disconnect();
    this.wake?.();
  }

  private disconnect(): void {
    this.producer?.destroy();
    this.producer = undefined;
  }

  private ownBacklog(): number {
    return (this.options.own?.bytes ?? 0) - (this.own?.shippedBytes ?? 0);
  }

  private async run(): Promise<void> {
    const { logger, target } = this.options;
    for (let failures = 0; this.state !== 'stopped';) {
      const closing = this.state === 'closing';
      const shippedBefore = this.shipped;
      try {
        if (Math.abs(Date.now() - this.adoptedMs) >= ADOPT_MS) await this.adoptOrphans();
        const more = await this.pass();
        if (failures > 0 && this.complainedMs > 0) logger.info({ topic: target.topic }, 'Kafka is taking audit events');
        failures = this.complainedMs = 0;
        if (more) continue;
        if (closing) return;
        if (this.state === 'open') await this.sleep(this.shipped > shippedBefore ? LINGER_MS : IDLE_MS);
      } catch (error) {
        const settling = SETTLING.has(kafkaErrorType(error) ?? '') && failures < 5;
        if (!settling) this.complain(error);
        if (closing && !settling) return;
        const backoff = Math.min(MAX_RETRY_MS, 100 * 2 ** failures++) * (0.5 + Math.random() / 2);
        if (this.state === 'open' || settling) await this.sleep(backoff);
      }
    }
  }

  private complain(error: unknown): void {
    if (this.state === 'stopped' || Math.abs(Date.now() - this.complainedMs) < COMPLAIN_MS) return;
    this.complainedMs = Date.now();
    const fields = { topic: this.options.target.topic, reason: describeKafkaError(error) };
    this.options.logger.warn(fields, 'cannot ship audit events to Kafka; they stay on disk until it works');
  }

  private async adoptOrphans(): Promise<void> {
    const { dir, target } = this.options;
    this.adoptedMs = Date.now();
    for (const stream of listStreams(dir)) {
      if (this.adopted.size >= MAX_ADOPTED || this.state === 'stopped') break;
      const isOwed = stream.owed.includes(target.destination);
      if (!isOwed || stream.base === this.own?.base || this.adopted.has(stream.base) || isBeingWritten(stream))
        continue;
      if (!isClaimed(stream.base, target.destination)) await this.adopt(stream);
    }
  }

  private async shipOwn(): Promise<boolean> {
    if (this.own === undefined || this.options.own === undefined || this.ownBacklog() <= 0) return false;
    const written = this.options.own.bytes;
    // Bytes that were written and cannot be read were in a segment that someone removed.
    if (!(await this.shipBatch(this.own))) this.own.shippedBytes = Math.max(written, this.own.shippedBytes);
    return this.own.shippedBytes < written;
  }

  /** Whether there was a batch. */
  private async shipBatch(shipment: Shipment): Promise<boolean> {
    const batch = await shipment.next(this.batchBytes);
    if (batch === undefined) return false;
    if (this.state === 'stopped') throw new Error('the shipper has stopped');
    let { partition } = shipment.cursor;
    try {
      this.producer ??= new EventProducer(this.options.target);
      if (batch.lines.length > 0) partition = await this.producer.send(shipment.source, batch.lines, partition);
    } catch (error) {
      if (TOO_LARGE.has(kafkaErrorType(error) ?? '') && batch.lines.length > 1) {
        this.batchBytes = batch.bytes >> 1;
        return true;
      }
      this.disconnect();
      throw error;
    }
    shipment.acknowledge(batch, partition);
    this.shipped += batch.lines.length;
    this.lost += batch.damaged;
    if (batch.damaged > 0) {
      this.options.logger.error({ source: shipment.source, lines: batch.damaged }, 'passed over damaged audit lines');
    }
    return true;
  }

  private sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms).unref();
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
