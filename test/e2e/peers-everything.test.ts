import { createRequire } from 'node:module';
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectSdk1 } from '../stack/conformance/clients.js';
import { SEEN, startPairing } from '../stack/conformance/pairings.js';

// Over stdio only: its own HTTP mode listens on every interface.
const server = [
  createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js'),
  'stdio',
];

describe.concurrent.each(['stdio', 'http'])('server-everything behind a %s front', (front) => {
  let pairing, peer;
  beforeAll(async () => {
    pairing = await startPairing({ front, back: 'stdio' }, { server });
    peer = await connectSdk1(pairing);
    // It adds the tools that depend on the client's capabilities only after the handshake.
    const hasTools = async () => (await peer.client.listTools()).tools.some(({ name }) => name.includes('sampling'));
    while (!(await hasTools()));
  });
  afterAll(async () => {
    await peer?.client.close();
    await pairing?.stop();
  });

  it('samples, intercepted both ways', async () => {
    const text = await peer.call('trigger-sampling-request', { prompt: '<sampling/createMessage request>' });
    expect(peer.asked.find((params) => params?.messages).messages[0].content.text).toContain(SEEN);
    expect(text).toContain(SEEN);
  });

  it('elicits, with the answer intercepted', async () => {
    expect(await peer.call('trigger-elicitation-request')).toContain(`Name: ${SEEN}`);
  });

  it('reports progress', async () => {
    const seen = [];
    const onprogress = ({ progress }) => seen.push(progress);
    const text = await peer.call('trigger-long-running-operation', { duration: 2, steps: 4 }, { onprogress });
    expect(text).toContain('completed');
    expect(seen.slice(0, 2)).toEqual([1, 2]);
  });

  it("runs a task, and its result passes the tool's response chain", async () => {
    const call = { name: 'simulate-research-query', arguments: { topic: '<tools/call response>' } };
    const messages = [];
    for await (const message of peer.client.experimental.tasks.callToolStream(call, CallToolResultSchema, {
      task: {},
    })) {
      messages.push(message);
    }
    expect([messages[0].type, messages.at(-1).type]).toEqual(['taskCreated', 'result']);
    expect(messages.at(-1).result.content[0].text).toContain(SEEN);
    expect(messages.at(-1).result.content[0].text).not.toContain('<tools/call response>');
  });
});
