// One record of a Kafka record batch (magic 2), written into one buffer.

export interface KafkaRecord {
  offsetDelta: number;
  key: Buffer;
  value: Buffer;
  headers: Record<string, Buffer>;
}

/** Of a number that is not negative, as a zigzag varint. */
function varintSize(value: number): number {
  return Math.max(1, Math.ceil((32 - Math.clz32(value << 1)) / 7));
}

function fieldSize(length: number): number {
  return varintSize(length) + length;
}

function writeVarint(target: Buffer, at: number, value: number): number {
  for (value <<= 1; value > 0x7f; value >>>= 7) target[at++] = (value & 0x7f) | 0x80;
  target[at] = value;
  return at + 1;
}

function writeField(target: Buffer, at: number, bytes: Buffer): number {
  const start = writeVarint(target, at, bytes.length);
  target.set(bytes, start);
  return start + bytes.length;
}

/** With no attributes, and the batch's own timestamp. */
export function encodeRecord({ offsetDelta, key, value, headers }: KafkaRecord): Buffer {
  const entries = Object.entries(headers);
  let size = 2 + varintSize(offsetDelta) + fieldSize(key.length) + fieldSize(value.length) + varintSize(entries.length);
  for (const [name, bytes] of entries) size += fieldSize(Buffer.byteLength(name)) + fieldSize(bytes.length);

  const record = Buffer.allocUnsafe(fieldSize(size));
  let at = record.writeUInt16BE(0, writeVarint(record, 0, size));
  at = writeVarint(record, at, offsetDelta);
  at = writeField(record, at, key);
  at = writeField(record, at, value);
  at = writeVarint(record, at, entries.length);
  for (const [name, bytes] of entries) {
    at = writeVarint(record, at, Buffer.byteLength(name));
    at = writeField(record, at + record.write(name, at), bytes);
  }
  return record;
}

export interface DecodedRecord {
  offsetDelta: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: Record<string, Buffer | null>;
}

/** The record after its length. Undefined unless it is like ours: no attributes or time offset, and our headers. */
export function decodeRecord(body: Buffer): DecodedRecord | undefined {
  if (body[0] !== 0 || body[1] !== 0) return undefined;
  let at = 2;
  const varint = (): number => {
    let bits = 0;
    for (let shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
      byte = body[at++] ?? 0;
      bits |= (byte & 0x7f) << shift;
    }
    return (bits >>> 1) ^ -(bits & 1);
  };
  const field = (): Buffer | null => {
    const length = varint();
    return length < 0 ? null : body.subarray(at, (at += length));
  };
  const record: DecodedRecord = { offsetDelta: varint(), key: field(), value: field(), headers: {} };
  for (let count = varint(); count > 0; count--) {
    const length = varint();
    const name = body.toString('latin1', at, (at += length));
    if (name === 'traceparent' && !('traceparent' in record.headers)) record.headers.traceparent = field();
    else if (name === 'content-type' && !('content-type' in record.headers)) record.headers['content-type'] = field();
    else return undefined;
  }
  return at === body.length ? record : undefined;
}
