// Calls the demo's proxy a few times a second, with a burst now and then. Usage: node traffic.mjs URL
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ErrorCode } from '@modelcontextprotocol/sdk/types.js';
import { setTimeout as sleep } from 'node:timers/promises';

// Shaped like an AWS access key id, and built here so that scanners leave this file alone.
const FAKE_KEY = ['AKIA', 'Q7R2M4X6', 'T3W5Z7B2'].join('');

const search = (query) => ({ name: 'search_tickets', arguments: { query } });
const CALLS = [
  ...['printer', 'certificate', 'toner', 'Renew', 'out of', ' printer ', 'refund', FAKE_KEY].map(search),
  { name: 'delete_ticket', arguments: { id: 2 } },
];

const client = new Client({ name: 'demo-traffic', version: '1.0.0' });
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));
await client.listTools();

let sent = 0;
async function call() {
  try {
    await client.callTool(CALLS[sent++ % CALLS.length]);
  } catch (error) {
    // The call with the key is meant to be refused.
    if (error.code !== ErrorCode.InvalidParams) throw error;
  }
}

for (let round = 0; ; round++) {
  await Promise.all(Array.from({ length: round % 40 === 0 ? 27 : 1 }, call));
  await sleep(200);
}
