// A small MCP server with made-up tickets.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const tickets = ['The printer is out of toner', 'Reply to desk@example.test about the refund', 'Renew the certificate'];
const say = (text) => ({ content: [{ type: 'text', text }] });

const server = new McpServer({ name: 'helpdesk', version: '1.0.0' });
server.registerTool('search_tickets', { inputSchema: { query: z.string() } }, ({ query }) =>
  say(tickets.filter((ticket) => ticket.includes(query)).join('\n')),
);
server.registerTool('delete_ticket', { inputSchema: { id: z.number() } }, ({ id }) =>
  say(`Ticket ${id} would be deleted`),
);
await server.connect(new StdioServerTransport());
