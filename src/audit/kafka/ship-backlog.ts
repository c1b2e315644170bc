import { setTimeout as sleep } from 'node:timers/promises';
import { silentLogger } from '../../protocol/logger.js';
import { listStreams, segmentPath, type StreamFiles } from '../folder.js';
import { MAX_EVENT_BYTES } from '../format.js';
import { isBeingWritten } from '../owner.js';
import { parseEvent } from '../parse-event.js';
import { readChunk } from '../segment-chunk.js';
import { describeKafkaError } from './client.js';
import { Shipper } from './shipper.js';
import type { KafkaTarget } from './target.js';

const MAX_FAILURES = 6;

export interface ShipOptions {
  dir: string;
  target: KafkaTarget;
  /** Beside the streams that were written for the target: none, those written without Kafka, or all. */
  also: 'none' | 'local' | 'all';
  service?: string;
  onProgress?: (events: number) => void;
}

export interface ShipResult {
  events: number;
  streams: number;
  damagedLines: number;
  /** Streams that were left: to their running writers, or because they were not meant for the target. */
  running: number;
  elsewhere: number;
}

async function serviceOf({ base, segments: [first = 1] }: StreamFiles): Promise<string | undefined> {
  const { bytes } = await readChunk(segmentPath(base, first), 0, MAX_EVENT_BYTES + 1);
  const event = parseEvent(bytes.toString().split('\n', 1)[0] ?? '');
  return typeof event === 'string' ? undefined : event.service;
}

async function drain(shipper: Shipper, { target, onProgress }: ShipOptions): Promise<void> {
  for (let failures = 0, more = true; more;) {
    try {
      more = await shipper.pass();
      failures = 0;
      onProgress?.(shipper.stats().shipped);
    } catch (error) {
      if (++failures < MAX_FAILURES) {
        await sleep(100 * 2 ** failures);
        continue;
      }
      const { shipped, backlogBytes } = shipper.stats();
      const where = `${target.topic} at ${target.brokers.join(',')}`;
      const state = `${shipped} events were sent, and ${backlogBytes} bytes are still on disk`;
      throw new Error(`cannot ship to ${where}: ${describeKafkaError(error)}; ${state}`, { cause: error });
    }
  }
}

/** Sends what ended processes left in a folder, and returns once Kafka has it all. */
export async function shipBacklog(options: ShipOptions): Promise<ShipResult> {
  const { dir, target, also, service } = options;
  const shipper = new Shipper({ dir, target, logger: silentLogger });
  const counts = { streams: 0, running: 0, elsewhere: 0 };
  try {
    for (const stream of listStreams(dir)) {
      if (stream.shipped.includes(target.destination) || stream.segments.length === 0) continue;
      if (service !== undefined && (await serviceOf(stream)) !== service) continue;
      const isLocal = stream.owed.length + stream.shipped.length === 0;
      const wanted = stream.owed.includes(target.destination) || also === 'all' || (also === 'local' && isLocal);
      const fate = !wanted ? 'elsewhere' : isBeingWritten(stream) ? 'running' : 'streams';
      counts[fate]++;
      if (fate === 'streams') await shipper.adopt(stream);
    }
    await drain(shipper, options);
  } finally {
    await shipper.close(0);
  }
  const { shipped, lost } = shipper.stats();
  return { events: shipped, damagedLines: lost, ...counts };
}
