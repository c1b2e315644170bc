import { randomUUID } from 'node:crypto';
import type { Admin, Batch, Consumer } from 'kafkajs';
import { type LineBatch, type LineOptions, RECENT_LINES } from '../source.js';
import { type Client, createClient, describeKafkaError, kafkaErrorType } from './client.js';
import type { KafkaTarget } from './target.js';

const HEARTBEAT_MS = 3000;
const STALL_MS = 60_000;
const LEAVE_MS = 2000;
/** Compressed, and events shrink about tenfold. A larger batch still arrives whole. */
const FETCH_BYTES = 256 * 1024;

interface Range {
  partition: number;
  low: number;
  high: number;
}

function follows({ follow, groupId }: LineOptions): boolean {
  return Boolean(follow) || groupId !== undefined;
}

async function rangesOf(admin: Admin, topic: string): Promise<Range[]> {
  const offsets = await admin.fetchTopicOffsets(topic);
  return offsets.map(({ partition, low, high }) => ({ partition, low: Number(low), high: Number(high) }));
}

function linesOf({ topic, partition, messages }: Batch, end: number): LineBatch {
  const lines = messages
    .map(({ value, offset }) => ({
      text: String(value ?? ''),
      number: Number(offset),
      terminated: true,
      overlong: false,
    }))
    .filter(({ number }) => number < end);
  return { origin: topic, partition, lines };
}

/** Turns kafkajs's callbacks into a loop that the reader paces. One batch is in hand at a time. */
class TopicReading {
  left = false;
  /** By partition, the offset to stop before. Undefined when following. */
  private readonly ends: Map<number, number> | undefined;
  /** By partition, the offset to read next. Without one, a partition is read from its start. */
  private readonly next = new Map<number, number>();
  private offered: { batch: LineBatch; settle: (taken: boolean) => void } | undefined;
  private failure: { error: unknown } | undefined;
  private wake: (() => void) | undefined;
  private activeMs = Date.now();

  constructor(
    private readonly consumer: Consumer,
    ranges: readonly Range[],
    private readonly options: LineOptions,
  ) {
    const unread = ranges.filter(({ low, high }) => low < high);
    this.ends = follows(options) ? undefined : new Map(unread.map(({ partition, high }) => [partition, high]));
    if (options.follow !== 'recent') return;
    for (const { partition, low, high } of ranges) this.next.set(partition, Math.max(low, high - RECENT_LINES));
  }

  async start(topic: string): Promise<void> {
    const { consumer, options } = this;
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      if (payload.restart) return;
      this.failure = { error: payload.error };
      this.wake?.();
    });
    // Also fires for a batch of nothing but transaction markers.
    consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) => {
      this.next.set(payload.partition, Number(payload.lastOffset) + 1);
      if (Number(payload.lastOffset) + 1 >= (this.ends?.get(payload.partition) ?? Infinity)) {
        this.ends?.delete(payload.partition);
        consumer.pause([{ topic, partitions: [payload.partition] }]);
      }
      this.activeMs = Date.now();
      this.wake?.();
    });
    // Our own group commits nothing, so after a restart or a rebalance it must be told where it had got to.
    consumer.on(consumer.events.GROUP_JOIN, () => {
      if (options.groupId !== undefined) return;
      for (const [partition, offset] of this.next) consumer.seek({ topic, partition, offset: String(offset) });
    });
    await consumer.connect();
    await consumer.subscribe({ topics: [topic], fromBeginning: true });
    await consumer.run({
      autoCommit: options.groupId !== undefined,
      eachBatchAutoResolve: false,
      eachBatch: async (payload) => {
        const batch = linesOf(payload.batch, this.ends ? (this.ends.get(payload.batch.partition) ?? 0) : Infinity);
        // A slow reader must not be taken for a dead one.
        const beat = setInterval(() => void payload.heartbeat().catch(() => {}), HEARTBEAT_MS);
        const taken = await this.offer(batch).finally(() => clearInterval(beat));
        if (taken) payload.resolveOffset(payload.batch.lastOffset());
      },
    });
  }

  get isDone(): boolean {
    return this.ends?.size === 0 || this.options.signal?.aborted === true;
  }

  async *batches(refresh: () => Promise<Range[]>): AsyncIterable<LineBatch> {
    while (!this.isDone) {
      const { offered, failure } = this;
      if (failure !== undefined) throw failure.error;
      if (offered !== undefined) {
        yield offered.batch;
        this.offered = undefined;
        this.activeMs = Date.now();
        offered.settle(true);
      } else if (!(await this.woken()) && this.ends !== undefined) {
        // Retention may have removed what we are waiting for.
        for (const { partition, low } of await refresh()) {
          if (low >= (this.ends.get(partition) ?? Infinity)) this.ends.delete(partition);
        }
        if (Date.now() - this.activeMs > STALL_MS) throw new Error('the broker stopped sending before the end');
      }
    }
  }

  async leave(): Promise<void> {
    this.left = true;
    this.offered?.settle(false);
    await this.consumer.disconnect();
  }

  private offer(batch: LineBatch): Promise<boolean> {
    return new Promise((settle) => {
      if (this.left) return settle(false);
      this.offered = { batch, settle };
      this.wake?.();
    });
  }

  /** False if nothing happened for a while. */
  private woken(): Promise<boolean> {
    const { signal } = this.options;
    return new Promise((resolve) => {
      const finish = (woken: boolean): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        resolve(woken);
      };
      const wake = (this.wake = (): void => finish(true));
      const timer = setTimeout(finish, HEARTBEAT_MS, false);
      signal?.addEventListener('abort', wake);
    });
  }
}

async function leave(client: Client, reading: TopicReading | undefined): Promise<void> {
  const deadline = setTimeout(() => client.destroy(), LEAVE_MS);
  if (reading !== undefined) await client.guard(reading.leave()).catch(() => {});
  clearTimeout(deadline);
  client.destroy();
}

/** A topic's records: up to its present end, or on and on when following. */
export async function* readTopic(target: KafkaTarget, options: LineOptions): AsyncIterable<LineBatch> {
  const { topic, brokers } = target;
  const { groupId } = options;
  const client = createClient(target, 3);
  let reading: TopicReading | undefined;
  try {
    const admin = client.kafka.admin();
    await admin.connect();
    const ranges = await rangesOf(admin, topic);
    options.onTopic?.({ topic, firstOffsets: new Map(ranges.map(({ partition, low }) => [partition, low])) });
    const consumer = client.kafka.consumer({
      // kafkajs reads only as a group. One of our own, which commits nothing, leaves nothing behind.
      groupId: groupId ?? `sightline-read-${randomUUID()}`,
      allowAutoTopicCreation: false,
      // After a broker restart, joining again waits this long for our own former self.
      sessionTimeout: groupId === undefined ? 10_000 : 30_000,
      maxWaitTimeInMs: 250,
      maxBytesPerPartition: FETCH_BYTES,
      maxBytes: 4 * FETCH_BYTES,
      // kafkajs asks only about errors that may pass, such as a new cluster's group coordinator still loading.
      retry: { retries: 5, restartOnFailure: () => Promise.resolve(reading?.left === false) },
    });
    reading = new TopicReading(consumer, ranges, options);
    if (!reading.isDone) await reading.start(topic);
    yield* reading.batches(() => rangesOf(admin, topic));
  } catch (error) {
    const reason =
      kafkaErrorType(error) === 'UNKNOWN_TOPIC_OR_PARTITION' ? 'there is no such topic' : describeKafkaError(error);
    throw new Error(`cannot read ${topic} from ${brokers.join(',')}: ${reason}`, { cause: error });
  } finally {
    await leave(client, reading);
  }
}
