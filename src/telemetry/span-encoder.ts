// Writes OTLP's trace request as protobuf. The SDK's own encoder spells out every attribute of every span twice, which
// costs as much as the rest of tracing; this one keeps each attribute's bytes. Unusual spans still go to the SDK's.
import type { Attributes, AttributeValue, HrTime } from '@opentelemetry/api';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';

const MAX_CACHED_KEYS = 128;
const MAX_CACHED_VALUES = 512;
const MAX_REPEATS = 6;
/** A span's length is written after its fields, into two reserved bytes. */
const SPAN_BYTES = { min: 2 ** 7, max: 2 ** 14 - 1 };
/** Covers the ids, kind, times, status and flags. */
const FIXED_BYTES = 96;

type Encode = (spans: ReadableSpan[]) => Uint8Array | undefined;

/** A span's name and attributes as bytes. `pairs` has each key followed by its value. */
interface Repeat {
  pairs: unknown[];
  bytes: Uint8Array;
}

function hasPairs(attributes: Attributes, pairs: readonly unknown[]): boolean {
  let index = 0;
  for (const key in attributes) if (pairs[index++] !== key || pairs[index++] !== attributes[key]) return false;
  return index === pairs.length;
}

function varint(value: number): number[] {
  const bytes: number[] = [];
  for (; value > 127; value = Math.floor(value / 128)) bytes.push((value % 128) | 128);
  return [...bytes, value];
}

const header = (number: number, length: number) => Buffer.from([(number << 3) | 2, ...varint(length)]);

function field(number: number, ...parts: Uint8Array[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return Buffer.concat([header(number, length), ...parts]);
}

const text = (number: number, value: string) => field(number, Buffer.from(value));

function attribute(number: number, key: string, value: AttributeValue | undefined): Uint8Array | undefined {
  let anyValue: Buffer;
  if (typeof value === 'string') anyValue = text(1, value);
  else if (typeof value === 'boolean') anyValue = Buffer.from([2 << 3, Number(value)]);
  else if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0)
    anyValue = Buffer.from([3 << 3, ...varint(value)]);
  else return undefined;
  return field(number, text(1, key), field(2, anyValue));
}

/** For bytes that are kept. A small `Buffer` would hold on to the whole 8 KB pool that it was cut from. */
const unpooled = (bytes: Uint8Array): Uint8Array => new Uint8Array(bytes);

/** Remembers the first values that it is asked for. Those that never repeat, such as request ids, soon fill theirs. */
function remembered<Key, Value>(
  limit: number,
  make: (key: Key) => Value,
  keep = (value: NonNullable<Value>): Value => value,
): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    let value = known.get(key);
    if (value !== undefined) return value;
    value = make(key);
    if (value != null && known.size < limit) known.set(key, keep(value));
    return value;
  };
}

export class SpanEncoder {
  readonly #name = remembered(MAX_CACHED_VALUES, (name: string) => ({
    bytes: unpooled(text(5, name)),
    repeats: [] as Repeat[],
  }));
  readonly #attribute = remembered(MAX_CACHED_KEYS, (key: string) =>
    remembered(MAX_CACHED_VALUES, (value: AttributeValue | undefined) => attribute(9, key, value), unpooled),
  );
  readonly #lastTrace = { hex: '', bytes: field(1, Buffer.alloc(16)) };
  #buffer = Buffer.alloc(0);
  #at = 0;

  constructor(private readonly fallback: Encode) {}

  encode(spans: ReadableSpan[]): Uint8Array | undefined {
    const [first] = spans;
    const resource = first && !first.resource.schemaUrl && encodeResource(first.resource.attributes);
    if (!resource || first.instrumentationScope.schemaUrl) return this.fallback(spans);

    this.#at = 0;
    const unusual: ReadableSpan[] = [];
    for (const span of spans) {
      const start = this.#at;
      const alike = span.resource === first.resource && span.instrumentationScope === first.instrumentationScope;
      if (alike && isPlain(span) && this.#write(span)) continue;
      this.#at = start;
      unusual.push(span);
    }
    if (this.#at === 0) return this.fallback(spans);

    const { name, version } = first.instrumentationScope;
    const scope = field(1, text(1, name), ...(version ? [text(2, version)] : []));
    const scopeHeader = header(2, scope.length + this.#at);
    const resourceHeader = header(1, resource.length + scopeHeader.length + scope.length + this.#at);
    // Two protobuf messages, one after the other, read as one.
    const rest = (unusual.length > 0 && this.fallback(unusual)) || Buffer.alloc(0);
    return Buffer.concat([resourceHeader, resource, scopeHeader, scope, this.#buffer.subarray(0, this.#at), rest]);
  }

  /** Returns false, leaving part of the span written, if it does not fit this encoder. */
  #write(span: ReadableSpan): boolean {
    const start = this.#at;
    const limit = start + SPAN_BYTES.max - FIXED_BYTES;
    if (this.#buffer.length < start + 2 * SPAN_BYTES.max)
      this.#buffer = Buffer.concat([this.#buffer], 2 * (start + SPAN_BYTES.max));
    this.#at += 3;

    if (!this.#describe(span, limit)) return false;
    const { parentSpanContext: parent, status } = span;
    const { traceId, spanId, traceState, traceFlags } = span.spanContext();
    const state = traceState?.serialize();
    if (state && !this.#append(text(3, state), limit)) return false;

    this.#traceId(traceId);
    this.#id(2, spanId);
    if (parent) this.#id(4, parent.spanId);
    this.#pair(6 << 3, span.kind + 1);
    this.#time(7, span.startTime);
    this.#time(8, span.endTime);
    this.#pair((15 << 3) | 2, 2);
    this.#pair(3 << 3, status.code);
    // Field 16: the trace flags, "it is known whether the parent is remote", and whether it is.
    this.#pair(0x85, 0x01);
    this.#at = this.#buffer.writeUInt32LE((traceFlags & 0xff) | (parent?.isRemote ? 0x300 : 0x100), this.#at);

    const length = this.#at - start - 3;
    this.#buffer[start] = (2 << 3) | 2;
    this.#buffer[start + 1] = (length & 127) | 128;
    this.#buffer[start + 2] = length >> 7;
    return length >= SPAN_BYTES.min;
  }

  /** Writes the name and attributes. Most spans repeat an earlier one's exactly, and take one copy. */
  #describe({ name, attributes }: ReadableSpan, limit: number): boolean {
    const named = this.#name(name);
    for (const { pairs, bytes } of named.repeats) if (hasPairs(attributes, pairs)) return this.#append(bytes, limit);
    const start = this.#at;
    if (!this.#append(named.bytes, limit)) return false;
    for (const key in attributes) if (!this.#append(this.#attribute(key)(attributes[key]), limit)) return false;
    if (named.repeats.length < MAX_REPEATS) {
      named.repeats.push({
        pairs: Object.entries(attributes).flat(),
        bytes: unpooled(this.#buffer.subarray(start, this.#at)),
      });
    }
    return true;
  }

  #append(bytes: Uint8Array | undefined, limit: number): boolean {
    if (!bytes || this.#at + bytes.length > limit) return false;
    this.#buffer.set(bytes, this.#at);
    this.#at += bytes.length;
    return true;
  }

  #pair(first: number, second: number): void {
    this.#buffer[this.#at++] = first;
    this.#buffer[this.#at++] = second;
  }

  /** A call's spans end one after another. */
  #traceId(hex: string): void {
    const last = this.#lastTrace;
    if (hex !== last.hex) {
      last.hex = hex;
      last.bytes.write(hex, 2, 'hex');
    }
    this.#append(last.bytes, Infinity);
  }

  #id(number: number, hex: string): void {
    this.#pair((number << 3) | 2, hex.length / 2);
    const buffer = this.#buffer;
    let at = this.#at;
    for (let index = 0; index < hex.length; index += 2)
      buffer[at++] = (digit(hex.charCodeAt(index)) << 4) | digit(hex.charCodeAt(index + 1));
    this.#at = at;
  }

  /** Nanoseconds need 64 bits. The low half is exact by `imul`, and the high half by rounding. */
  #time(number: number, [seconds, nanoseconds]: HrTime): void {
    const low = (Math.imul(seconds, 1e9) >>> 0) + Math.trunc(nanoseconds);
    const high = Math.round((seconds * 1e9 + nanoseconds - (low >>> 0)) / 2 ** 32);
    this.#buffer[this.#at++] = (number << 3) | 1;
    this.#at = this.#buffer.writeInt32LE(high | 0, this.#buffer.writeInt32LE(low | 0, this.#at));
  }
}

const digit = (code: number) => (code & 15) + (code > 57 ? 9 : 0);

function isPlain(span: ReadableSpan): boolean {
  const dropped = span.droppedAttributesCount + span.droppedEventsCount + span.droppedLinksCount;
  return dropped + span.events.length + span.links.length === 0 && !span.status.message;
}

function encodeResource(attributes: Attributes): Buffer | undefined {
  const encoded = Object.entries(attributes).map(([key, value]) => attribute(1, key, value));
  return encoded.every((bytes) => bytes !== undefined) ? field(1, ...encoded) : undefined;
}
