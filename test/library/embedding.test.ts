import { execFileSync } from 'node:child_process';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, test, vi } from 'vitest';
import { BlockedError, createChain, interceptCompletion, interceptTransport } from '../../src/index.js';
import { piiRedactor } from '../../src/policies/index.js';
import { both, deny, entriesOf, validator } from '../support/interceptors.js';

test.each(['client', 'server'])("interceptTransport guards a %s's transport", async (role) => {
  const principals = [];
  const noDeletes = validator(
    'no-deletes',
    ({ payload, context }) => (principals.push(context.principal.id), { valid: payload.name !== 'delete' }),
  );
  const chain = createChain({ entries: entriesOf([noDeletes, piiRedactor()]) });
  const wrap = (transport, side) =>
    side === role ? interceptTransport(transport, chain, { role, principal: { type: 'user', id: 'me' } }) : transport;
  const [near, far] = InMemoryTransport.createLinkedPair();
  const server = new Server({ name: 's', version: '1' }, { capabilities: { tools: {} } });
  const handler = vi.fn(() => ({ content: [{ type: 'text', text: 'mail desk@example.test' }] }));
  server.setRequestHandler(CallToolRequestSchema, handler);
  await server.connect(wrap(far, 'server'));
  const client = new Client({ name: 'c', version: '1' });
  await client.connect(wrap(near, 'client'));

  const args = { to: 'desk@example.test' };
  expect((await client.callTool({ name: 'read', arguments: args })).content[0].text).toBe('mail [EMAIL]');
  await expect(client.callTool({ name: 'delete' })).rejects.toMatchObject({ code: -32602 });
  expect(handler.mock.calls.map(([{ params }]) => params.arguments)).toEqual([{ to: '[EMAIL]' }]);
  expect([args.to, Object.isFrozen(args), new Set(principals)]).toEqual(['desk@example.test', false, new Set(['me'])]);
  await client.close();
});

test('interceptCompletion runs llm/completion in both phases, as one operation', async () => {
  const operations = new Set();
  const guard = validator(
    'guard',
    ({ payload, context }) => (
      operations.add(context.operation.id),
      payload.model === 'banned' ? deny() : { valid: true }
    ),
    {
      hooks: both('llm/completion'),
    },
  );
  const model = vi.fn(async () => ({ model: 'm', message: { role: 'assistant', content: 'try help@example.test' } }));
  const complete = interceptCompletion(model, createChain({ entries: entriesOf([guard, piiRedactor()]) }));
  const messages = [{ role: 'user', content: 'I am desk@example.test' }];
  expect((await complete({ model: 'm', messages })).message.content).toBe('try [EMAIL]');
  expect([model.mock.calls[0][0].messages[0].content, operations.size]).toEqual(['I am [EMAIL]', 1]);
  await expect(complete({ model: 'banned', messages })).rejects.toThrow(BlockedError);
  expect(model).toHaveBeenCalledOnce();
});

test('importing the root loads no package but the OpenTelemetry API', () => {
  const script = `await import('mcp-sightline');
    const loaded = Object.keys((await import('node:module')).createRequire(process.cwd() + '/').cache);
    console.log(JSON.stringify([...new Set(loaded.map((file) => /node_modules.((@[\\w-]+.)?[\\w-]+)/.exec(file)?.[1]))]));`;
  expect(JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', script]))).toEqual([
    '@opentelemetry/api',
  ]);
});
