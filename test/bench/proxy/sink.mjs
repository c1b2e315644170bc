// An OTLP/HTTP receiver that takes only protobuf and counts spans by name.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { onBody } from './streams.mjs';

/** Field numbers: resource_spans, scope_spans, spans, name. */
const PATH_TO_NAME = [1, 2, 2, 5];

function visitNames(bytes, start, end, depth, visit) {
  let at = start;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
  while (at < end) {
    const tag = varint();
    const wireType = tag & 7;
    if (wireType === 0) varint();
    else if (wireType !== 2) at += wireType === 1 ? 8 : 4;
    else {
      const length = varint();
      if (tag >> 3 === PATH_TO_NAME[depth]) {
        if (depth === PATH_TO_NAME.length - 1) return visit(bytes.toString('utf8', at, at + length));
        visitNames(bytes, at, at + length, depth + 1, visit);
      }
      at += length;
    }
  }
}

export async function startSink() {
  const received = { spans: new Map(), metrics: false };
  const count = (name) => received.spans.set(name, (received.spans.get(name) ?? 0) + 1);
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) =>
    onBody(request, (body) => {
      if (request.headers['content-type'] !== 'application/x-protobuf') return void response.writeHead(415).end();
      const bytes = request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;
      if (request.url === '/v1/traces') visitNames(bytes, 0, bytes.length, 0, count);
      else received.metrics ||= bytes.includes('sightline.interceptor.duration');
      response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
    }),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    received,
    close: () => server.close().closeAllConnections(),
  };
}
