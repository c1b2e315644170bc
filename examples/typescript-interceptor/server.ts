// An MCP server over stdio that offers one interceptor to any SEP-2624 caller.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { hostInterceptors } from 'mcp-sightline/server';
import readOnlySql from './read-only-sql.js';

const server = new McpServer({ name: 'sql-policies', version: '1.0.0' });
hostInterceptors(server, [readOnlySql]);
await server.connect(new StdioServerTransport());
