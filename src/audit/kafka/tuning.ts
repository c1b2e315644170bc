// Changes to kafkajs 2.2.4, which is pinned. Other users of the same copy send and receive what they did before.
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { gzip, unzip } from 'node:zlib';
import kafkajs from 'kafkajs';
import { decodeRecord, encodeRecord, type KafkaRecord } from './record.js';

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

type EncodeRecord = (record: KafkaRecord & { timestampDelta: number }) => { buf: Buffer; buffer: Buffer };

interface BatchContext {
  firstOffset: string;
  firstTimestamp: string;
  maxTimestamp: string;
  timestampType: number;
  magicByte: number;
  isControlBatch: boolean;
}

type DecodeRecord = (decoder: { buffer: Buffer }, batchContext: BatchContext) => object;

interface Codec {
  compress(encoder: { buffer: Buffer }): Promise<Buffer>;
  decompress(bytes: Buffer): Promise<Buffer>;
}

const CREATE_TIME = 0;
const MAX_CHUNK_BYTES = 2 * 1024 * 1024;
const require = createRequire(import.meta.url);
const compress = promisify(gzip);
let sending = 0;

/** It checks an empty queue every millisecond. A request that joins the queue schedules its own check. */
function stopIdleSpin(): void {
  const { prototype } = require('kafkajs/src/network/requestQueue') as { prototype: RequestQueue };
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function () {
    if (this.pending.length > 0) schedule.call(this);
  };
}

/** It makes some fifteen buffers for each record, which is half the cost of shipping. */
function encodeRecordsInPlace(): void {
  const path = require.resolve('kafkajs/src/protocol/recordBatch/record/v0');
  const usual = require(path) as EncodeRecord;
  const isBuffer = (value: unknown): boolean => Buffer.isBuffer(value);
  const quick: EncodeRecord = (record) => {
    const { timestampDelta, key, value, headers } = record;
    const isPlain = timestampDelta === 0 && isBuffer(key) && isBuffer(value) && headers !== undefined;
    if (!isPlain || !Object.values(headers).every(isBuffer)) return usual(record);
    const buffer = encodeRecord(record);
    return { buf: buffer, buffer };
  };
  // kafkajs loads the module that uses this at its first send. If that has happened, it stays slow and correct.
  Object.assign(require.cache[path] ?? {}, { exports: quick });
}

/** Likewise for reading, where it also does each record's offset and time in BigInts. */
function decodeRecordsInPlace(): void {
  const path = require.resolve('kafkajs/src/protocol/recordBatch/record/v0/decoder');
  const usual = require(path) as DecodeRecord;
  const quick: DecodeRecord = (decoder, batchContext) => {
    const { firstOffset, firstTimestamp, timestampType, magicByte, isControlBatch } = batchContext;
    const isPlain = timestampType === CREATE_TIME && !isControlBatch && firstOffset.length < 16;
    const record = isPlain ? decodeRecord(decoder.buffer) : undefined;
    if (record === undefined) return usual(decoder, batchContext);
    const { offsetDelta, key, value, headers } = record;
    const offset = String(Number(firstOffset) + offsetDelta);
    return {
      magicByte,
      attributes: 0,
      timestamp: firstTimestamp,
      offset,
      key,
      value,
      headers,
      isControlRecord: false,
      batchContext,
    };
  };
  Object.assign(require.cache[path] ?? {}, { exports: quick });
}

/** In one piece, not in chunks of 16 KiB. Gzip ends with the size of its content. */
function decompress(bytes: Buffer): Promise<Buffer> {
  const size = bytes.length < 4 ? 0 : bytes.readUInt32LE(bytes.length - 4);
  return promisify(unzip)(bytes, { chunkSize: Math.min(size + 64, MAX_CHUNK_BYTES) });
}

/** Events repeat themselves so much that the fastest level does nearly as well as the default. */
function useQuickGzip(): void {
  const codecs = kafkajs.CompressionCodecs as unknown as Record<number, () => Codec>;
  const usual: Codec = { ...(codecs[kafkajs.CompressionTypes.GZIP] as () => Codec)(), decompress };
  const quick: Codec = { decompress, compress: ({ buffer }) => compress(buffer, { level: 1, chunkSize: 128 * 1024 }) };
  codecs[kafkajs.CompressionTypes.GZIP] = () => (sending > 0 ? quick : usual);
}

export function tuneKafkajs(): void {
  stopIdleSpin();
  encodeRecordsInPlace();
  decodeRecordsInPlace();
  useQuickGzip();
}

/** kafkajs has one table of codecs, so the quick one is in it only while we are sending. */
export function withQuickGzip<T>(send: () => Promise<T>): Promise<T> {
  sending++;
  return send().finally(() => sending--);
}
