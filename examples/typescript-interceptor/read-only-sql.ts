import { defineValidator } from 'mcp-sightline';

interface ToolCall {
  name: string;
  arguments?: { sql?: unknown };
}

const WRITES = /\b(?:insert|update|delete|merge|drop|alter|create|truncate|grant)\b/i;

/** A first line of defence, not a SQL parser: give the tool a read-only database role as well. */
export default defineValidator<ToolCall>({
  name: 'read-only-sql',
  version: '1.0.0',
  description: 'Refuses tool calls whose `sql` argument writes.',
  hooks: [{ events: ['tools/call'], phase: 'request' }],
  configSchema: {
    type: 'object',
    properties: { writers: { type: 'array', items: { type: 'string' } } },
    additionalProperties: false,
  },
  handler({ payload, config, context }) {
    const { writers = [] } = config as { writers?: string[] };
    const caller = context.principal?.id;
    if (caller !== undefined && writers.includes(caller)) return { valid: true };
    const sql = payload.arguments?.sql ?? '';
    if (typeof sql === 'string' && !WRITES.test(sql)) return { valid: true };
    return {
      valid: false,
      severity: 'error',
      messages: [{ path: 'arguments.sql', message: 'Only reads are allowed.' }],
    };
  },
});
