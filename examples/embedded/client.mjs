// An MCP client that redacts personal data from whatever its server sends. It starts server.mjs.
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { createChain, interceptTransport } from 'mcp-sightline';
import { piiRedactor } from 'mcp-sightline/policies';

const chain = createChain({ entries: [{ interceptor: piiRedactor(), config: { patterns: ['email'] } }] });
const transport = new StdioClientTransport({
  command: process.execPath,
  args: [fileURLToPath(new URL('server.mjs', import.meta.url))],
});
const client = new Client({ name: 'help-desk', version: '1.0.0' });
await client.connect(interceptTransport(transport, chain, { role: 'client' }));

for (const name of ['get_ticket', 'delete_ticket']) {
  try {
    const { content } = await client.callTool({ name, arguments: { id: 7 } });
    console.log(`${name}: ${content[0].text}`);
  } catch (error) {
    console.log(`${name}: blocked by ${error.data.validationErrors[0].interceptor}`);
  }
}

await client.close();
await chain.close();
