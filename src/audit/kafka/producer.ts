import { type Link, SpanKind, SpanStatusCode, trace, TraceFlags } from '@opentelemetry/api';
import kafkajs, { type Producer } from 'kafkajs';
import { VERSION } from '../../protocol/version.js';
import { type Client, createClient, kafkaErrorType } from './client.js';
import type { KafkaTarget } from './target.js';
import { withQuickGzip } from './tuning.js';

// With no charset, which the CloudEvents SDK for JavaScript refuses.
const CONTENT_TYPE = Buffer.from('application/cloudevents+json');
const UNTRACED = { 'content-type': CONTENT_TYPE };
const TRACEPARENT_MARK = Buffer.from(',"traceparent":"');
const DATA_MARK = Buffer.from(',"data":{');
const TRACEPARENT_LENGTH = 55;
const MAX_LINKS = 128;
/** Longer than the 30 s that the broker waits for its replicas. */
const SEND_MS = 35_000;

/** Found without parsing: neither mark can occur inside a JSON string, and the attributes come before `data`. */
function traceparentOf(line: Buffer): Buffer | undefined {
  const at = line.indexOf(TRACEPARENT_MARK);
  if (at < 0 || at > line.indexOf(DATA_MARK)) return undefined;
  return line.subarray(at + TRACEPARENT_MARK.length, at + TRACEPARENT_MARK.length + TRACEPARENT_LENGTH);
}

/** One link for each sampled call. */
function linksOf(traceparents: readonly (Buffer | undefined)[]): Link[] {
  const links = new Map<string, Link>();
  for (const traceparent of traceparents) {
    if (links.size === MAX_LINKS) break;
    if (traceparent === undefined) continue;
    const traceFlags = parseInt(String.fromCharCode(traceparent.at(-1) ?? 0), 16) & TraceFlags.SAMPLED;
    if (!traceFlags) continue;
    const [, traceId, spanId] = traceparent.toString('latin1').split('-');
    if (traceId && spanId) links.set(spanId, { context: { traceId, spanId, traceFlags } });
  }
  return [...links.values()];
}

/** One connection's worth of sending. After a failure it is thrown away: kafkajs recovers less surely than it starts. */
export class EventProducer {
  private readonly client: Client;
  private readonly producer: Producer;
  private ready: Promise<void> | undefined;
  private partitions = Infinity;

  constructor(private readonly target: KafkaTarget) {
    // One deadline for each send, in place of kafkajs's check ten times a second.
    this.client = createClient(target, 0, false);
    this.producer = this.client.kafka.producer({
      // The idempotent producer can reuse a sequence number after a failed send, and lose the batch.
      idempotent: false,
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
      retry: { retries: 3, initialRetryTime: 100 },
    });
  }

  /** Resolves with the partition once every in-sync replica has the lines. */
  send(source: string, lines: readonly Buffer[], pinned: number | undefined): Promise<number> {
    const deadline = setTimeout(() => this.client.destroy('the broker did not answer in time'), SEND_MS);
    return withQuickGzip(() => this.sendNow(source, lines, pinned)).finally(() => clearTimeout(deadline));
  }

  private async sendNow(source: string, lines: readonly Buffer[], pinned: number | undefined): Promise<number> {
    await this.client.guard((this.ready ??= this.connect()));
    const { topic } = this.target;
    // The topic may have been made again with fewer partitions.
    const partition = pinned !== undefined && pinned < this.partitions ? pinned : undefined;
    const key = Buffer.from(source);
    const traceparents = lines.map(traceparentOf);
    const messages = lines.map((value, index) => {
      const traceparent = traceparents[index];
      const headers = traceparent ? { 'content-type': CONTENT_TYPE, traceparent } : UNTRACED;
      // kafkajs copies each message and sets the deltas, which is far quicker if they are there already.
      return { key, value, partition, headers, offsetDelta: 0, timestampDelta: 0 };
    });
    const links = linksOf(traceparents);
    const attributes = {
      'messaging.system': 'kafka',
      'messaging.operation.name': 'send',
      'messaging.operation.type': 'send',
      'messaging.destination.name': topic,
      'messaging.batch.message_count': lines.length,
    };
    const options = { kind: SpanKind.PRODUCER, root: true, links, attributes };
    const span =
      links.length > 0 ? trace.getTracer('sightline', VERSION).startSpan(`send ${topic}`, options) : undefined;
    try {
      const compression = kafkajs.CompressionTypes.GZIP;
      const [receipt] = await this.client.guard(this.producer.send({ topic, messages, acks: -1, compression }));
      // kafkajs sends nothing, and says nothing, when the partition has no leader or does not exist.
      if (receipt === undefined) throw new Error(`no broker took the batch for ${topic}`);
      return receipt.partition;
    } catch (error) {
      span?.setAttribute('error.type', kafkaErrorType(error) ?? '_OTHER').setStatus({ code: SpanStatusCode.ERROR });
      throw error;
    } finally {
      span?.end();
    }
  }

  destroy(): void {
    this.client.destroy();
  }

  private async connect(): Promise<void> {
    const { topic } = this.target;
    const admin = this.client.kafka.admin({ retry: { retries: 0 } });
    await admin.connect();
    // A refusal is no reason to stop: the topic may exist, or the broker may create it on the first send.
    const exists = await admin.fetchTopicMetadata({ topics: [topic] }).catch(() => undefined);
    this.partitions = exists?.topics[0]?.partitions.length ?? Infinity;
    if (exists === undefined) await admin.createTopics({ topics: [{ topic }], waitForLeaders: false }).catch(() => {});
    await admin.disconnect();
    await this.producer.connect();
  }
}
