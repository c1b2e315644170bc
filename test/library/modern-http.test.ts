// interceptTransport around SDK 2.x's HTTP transport, against a real modern server.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, onTestFinished, test } from 'vitest';
import { createChain, interceptTransport } from '../../src/index.js';
import { piiRedactor } from '../../src/policies/index.js';
import { startHttpServer } from '../stack/conformance/pairings.js';
import { until } from '../support/cli.js';
import { entriesOf, never, validator } from '../support/interceptors.js';

async function connect(...interceptors) {
  const server = await startHttpServer();
  onTestFinished(server.stop);
  const sent = [];
  const spy = (url, init) => (sent.push(Object.fromEntries(new Headers(init.headers))), fetch(url, init));
  const transport = new StreamableHTTPClientTransport(new URL(server.url), { fetch: spy });
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(
    interceptTransport(transport, createChain({ entries: entriesOf(interceptors) }), { role: 'client' }),
  );
  onTestFinished(() => client.close());
  await client.listTools();
  return { client, sent };
}

test('a mirrored header follows the redacted argument', async () => {
  const { client, sent } = await connect(piiRedactor());
  const { content } = await client.callTool({ name: 'echo_region', arguments: { region: 'desk@example.test' } });
  expect([content[0].text, sent.at(-1)['mcp-param-region']]).toEqual(['[EMAIL]', '[EMAIL]']);
  expect(JSON.stringify(sent)).not.toContain('desk@');
});

test('aborting a call during its chain aborts the handler, and nothing is sent', async () => {
  let handlerSignal;
  const { client, sent } = await connect(
    validator('slow', (_invocation, { signal }) => ((handlerSignal = signal), never())),
  );
  const controller = new AbortController();
  const call = client.callTool({ name: 'echo_region', arguments: { region: 'eu' } }, { signal: controller.signal });
  await until(() => handlerSignal);
  controller.abort();
  await expect(call).rejects.toThrow();
  expect(handlerSignal.reason.name).toBe('AbortError');
  expect(sent.map((headers) => headers['mcp-method'])).not.toContain('tools/call');
});
