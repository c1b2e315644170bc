// An MCP server over stdio that guards itself: no caller can delete a ticket.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { createChain, defineValidator, interceptTransport } from 'mcp-sightline';
import { z } from 'zod';

const server = new McpServer({ name: 'tickets', version: '1.0.0' });
const text = (line) => ({ content: [{ type: 'text', text: line }] });
const inputSchema = { id: z.number() };
server.registerTool('get_ticket', { inputSchema }, ({ id }) => text(`Ticket ${id} is from desk@example.test`));
server.registerTool('delete_ticket', { inputSchema }, ({ id }) => text(`Deleted ticket ${id}`));

const noDeletes = defineValidator({
  name: 'no-deletes',
  hooks: [{ events: ['tools/call'], phase: 'request' }],
  handler: ({ payload }) =>
    payload.name.startsWith('delete_')
      ? { valid: false, messages: [{ message: 'Deleting is off.' }] }
      : { valid: true },
});

const chain = createChain({ entries: [{ interceptor: noDeletes }] });
await server.connect(interceptTransport(new StdioServerTransport(), chain, { role: 'server' }));
