// A loopback OTLP/HTTP receiver. It decodes spans from JSON and protobuf, and metrics from JSON.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

type Attributes = Record<string, unknown>;

export interface ReceivedSpan {
  name: string;
  kind: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  traceState?: string;
  /** Since the epoch. */
  startMs: number;
  durationMs: number;
  error: boolean;
  attributes: Attributes;
  links: { traceId: string; spanId: string }[];
  resource: Attributes;
}

export interface ReceivedPoint {
  name: string;
  attributes: Attributes;
  /** Of a histogram, its count. */
  value: number;
  sum?: number;
  resource: Attributes;
}

const KINDS = ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER'];

export async function startOtlpReceiver() {
  const spans: ReceivedSpan[] = [];
  const points = new Map<string, ReceivedPoint>();
  const requests: { path: string; headers: Record<string, unknown>; body: Buffer }[] = [];
  let behaviour: 'accept' | 'hang' | number = 'accept';

  const server = createServer(async (request, response) => {
    const raw = await buffer(request).catch(() => undefined);
    if (!raw || behaviour === 'hang') return;
    if (behaviour !== 'accept') return void response.writeHead(behaviour).end();
    const body = request.headers['content-encoding'] === 'gzip' ? gunzipSync(raw) : raw;
    const path = request.url!;
    const json = request.headers['content-type'] === 'application/json';
    requests.push({ path, headers: request.headers, body });
    if (path.endsWith('traces')) spans.push(...spansOf(json ? JSON.parse(String(body)) : decode(body, TRACES)));
    if (path.endsWith('metrics') && json)
      for (const point of pointsOf(JSON.parse(String(body))))
        points.set(JSON.stringify([point.name, point.attributes, point.resource]), point);
    response.writeHead(200, { 'content-type': request.headers['content-type']! }).end(json ? '{}' : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  /** The latest value of each series of a metric that has these attributes. */
  const series = (name: string, attributes: Attributes = {}) =>
    [...points.values()].filter(
      (point) =>
        point.name === name && Object.entries(attributes).every(([key, value]) => point.attributes[key] === value),
    );

  return {
    endpoint,
    /** Makes a process export here promptly, as JSON. */
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '50',
      OTEL_METRIC_EXPORT_INTERVAL: '500',
    },
    spans,
    requests,
    series,
    /** The sum over `series`; undefined when there is none. */
    total(name: string, attributes?: Attributes) {
      const found = series(name, attributes);
      return found.length === 0 ? undefined : found.reduce((sum, point) => sum + point.value, 0);
    },
    /** Everything accepted, for finding what must not be there. */
    text: () => requests.map(({ body }) => String(body)).join('\n'),
    /** From now on: accept, never answer, or answer with this HTTP status. */
    behave: (next: typeof behaviour) => void (behaviour = next),
    async close() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

function attributesOf(list = []): Attributes {
  const plain = (value) => (value.intValue === undefined ? Object.values(value)[0] : Number(value.intValue));
  return Object.fromEntries(list.map(({ key, value }) => [key, plain(value)]));
}

function spansOf({ resourceSpans = [] }): ReceivedSpan[] {
  return resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap((scope) => scope.spans)
      .map((span) => ({
        name: span.name,
        kind: KINDS[span.kind],
        traceId: span.traceId,
        spanId: span.spanId,
        parentSpanId: span.parentSpanId || undefined,
        traceState: span.traceState || undefined,
        startMs: Number(span.startTimeUnixNano) / 1e6,
        durationMs: Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)) / 1e6,
        error: span.status?.code === 2,
        attributes: attributesOf(span.attributes),
        links: (span.links ?? []).map(({ traceId, spanId }) => ({ traceId, spanId })),
        resource: attributesOf(resource.attributes),
      })),
  );
}

function pointsOf({ resourceMetrics = [] }): ReceivedPoint[] {
  return resourceMetrics.flatMap(({ resource, scopeMetrics }) =>
    scopeMetrics
      .flatMap((scope) => scope.metrics)
      .flatMap(({ name, sum, gauge, histogram }) =>
        (sum ?? gauge ?? histogram).dataPoints.map((point) => ({
          name,
          attributes: attributesOf(point.attributes),
          value: Number(point.asDouble ?? point.asInt ?? point.count),
          sum: point.sum,
          resource: attributesOf(resource.attributes),
        })),
      ),
  );
}

// OTLP's trace messages, by field number: [JSON name, a reader or a nested message, whether it repeats].
const text = (bytes) => String(bytes);
const hex = (bytes) => bytes.toString('hex');
const nanos = (bytes) => bytes.readBigUInt64LE();
const VALUE = {
  1: ['stringValue', text],
  2: ['boolValue', Boolean],
  3: ['intValue', Number],
  4: ['doubleValue', (bytes) => bytes.readDoubleLE()],
};
const ATTRIBUTES = ['attributes', { 1: ['key', text], 2: ['value', VALUE] }, true];
const IDS = { 1: ['traceId', hex], 2: ['spanId', hex], 3: ['traceState', text] };
const SPAN = {
  ...IDS,
  4: ['parentSpanId', hex],
  5: ['name', text],
  6: ['kind', Number],
  7: ['startTimeUnixNano', nanos],
  8: ['endTimeUnixNano', nanos],
  9: ATTRIBUTES,
  13: ['links', IDS, true],
  15: ['status', { 3: ['code', Number] }],
};
const RESOURCE_SPANS = { 1: ['resource', { 1: ATTRIBUTES }], 2: ['scopeSpans', { 2: ['spans', SPAN, true] }, true] };
const TRACES = { 1: ['resourceSpans', RESOURCE_SPANS, true] };

function decode(bytes: Buffer, fields) {
  const message = {};
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * scale;
      if (!(byte >= 128)) return value;
    }
  };
  const take = (length: number) => bytes.subarray(at, (at += length));
  while (at < bytes.length) {
    const tag = varint();
    const wireType = tag & 7;
    const raw = wireType === 0 ? varint() : take(wireType === 2 ? varint() : wireType === 1 ? 8 : 4);
    const [name, read, repeats] = fields[tag >> 3] ?? [];
    if (!name) continue;
    const value = typeof read === 'function' ? read(raw) : decode(raw as Buffer, read);
    if (repeats) (message[name] ??= []).push(value);
    else message[name] = value;
  }
  return message;
}
