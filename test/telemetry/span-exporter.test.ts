import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createSpanExporter } from '../../src/telemetry/span-exporter.js';
import { until } from '../support/cli.js';

test.each(['http/protobuf', 'http/json'])(
  'the connections that a burst of %s exports opened are closed once they are idle',
  async (protocol) => {
    const open = new Set();
    // Like the Collector, it never closes an idle connection itself.
    const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
      request.resume().on('end', () => response.end()),
    );
    server.on('connection', (socket) => open.add(socket.on('close', () => open.delete(socket))));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const exporter = createSpanExporter({ protocol, url: `http://127.0.0.1:${server.address().port}/v1/traces` }, 32);
    await Promise.all(Array.from({ length: 16 }, () => new Promise((done) => exporter.export([], done))));
    expect(open.size).toBeGreaterThan(1);
    await until(() => open.size === 0, 12_000);
  },
);
