import * as client2 from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import * as server2 from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { createChain, defineMutator, defineValidator, interceptTransport } from '../../src/index.js';
import { hostInterceptors } from '../../src/server/index.js';
import { connect } from '../remote/stand-in.js';

const info = { name: 'test', version: '1' };
const on = (...phases) => phases.map((phase) => ({ events: ['tools/call'], phase }));
const call = { name: 'lookup', arguments: { email: 'desk@example.test' } };

describe.each([
  ['1.x', Client, McpServer, InMemoryTransport, { email: z.string() }],
  ['2.x', client2.Client, server2.McpServer, server2.InMemoryTransport, z.object({ email: z.string() })],
])('a chain on each side of the boundary, on SDK %s', (_line, ClientClass, ServerClass, Transport, inputSchema) => {
  async function link(clientEntries, serverEntries, tool) {
    const server = new ServerClass(info);
    server.registerTool('lookup', { inputSchema }, ({ email }) => ({ content: [{ type: 'text', text: tool(email) }] }));
    const client = new ClientClass(info);
    const [near, far] = Transport.createLinkedPair();
    await server.connect(interceptTransport(far, createChain({ entries: serverEntries }), { role: 'server' }));
    await client.connect(interceptTransport(near, createChain({ entries: clientEntries }), { role: 'client' }));
    onTestFinished(() => client.close());
    return client;
  }

  test("the SEP's full request and response cycle runs in the order that its rules give", async () => {
    const order = [];
    const watched = [];
    const mutator = (side, name, phases, priorityHint, change = (text) => text) =>
      defineMutator({
        name,
        hooks: on(...phases),
        priorityHint,
        handler({ payload, phase }) {
          order.push(`${side} ${phase}: ${name}`);
          return { modified: true, payload: JSON.parse(change(JSON.stringify(payload))) };
        },
      });
    const validator = (side, name, phases, mode = 'active') =>
      defineValidator({
        name,
        hooks: on(...phases),
        mode,
        handler({ payload, phase }) {
          const seen = payload.arguments?.email ?? payload.content[0].text;
          (mode === 'audit' ? watched : order).push(`${side} ${phase}: ${name} saw ${seen}`);
          return { valid: true };
        },
      });
    const redact = (text) => text.replace(/\w+@example\.test/, '[EMAIL]');

    // Two of the client's mutators live on another server, and still take their places in the one order.
    const policies = new McpServer(info);
    hostInterceptors(policies, [
      mutator('client', 'format-normalizer', ['request'], { request: 100 }),
      mutator('client', 'pii-redactor', ['request'], -1000, redact),
    ]);
    const [near, far] = InMemoryTransport.createLinkedPair();
    await policies.connect(far);
    const source = await connect({ transport: () => near });

    const local = (...interceptors) => interceptors.map((interceptor) => ({ interceptor }));
    const clientSide = local(
      validator('client', 'client-validator', ['request']),
      mutator('client', 'response-enhancer', ['response'], 10, (text) => text.replace('Owner', 'The owner')),
      validator('client', 'response-validator', ['response']),
      mutator('client', 'content-filter', ['request'], -500),
      validator('client', 'audit-logger', ['request', 'response'], 'audit'),
    );
    const serverSide = local(
      mutator('server', 'sanitizer', ['request'], 10, (text) => text.replace('[EMAIL]', 'EMAIL')),
      validator('server', 'schema-validator', ['request']),
      validator('server', 'parameter-validator', ['request']),
      validator('server', 'response-validator', ['response']),
      mutator('server', 'pii-redactor', ['response'], { request: -1000, response: 1000 }, redact),
      mutator('server', 'content-filter', ['response'], -500),
      validator('server', 'audit-logger', ['request', 'response'], 'audit'),
    );
    const client = await link([...clientSide, { source }], serverSide, (email) => {
      order.push(`tool got ${email}`);
      return 'Owner owner@example.test';
    });

    expect((await client.callTool(call)).content[0].text).toBe('The owner [EMAIL]');
    expect(order).toEqual([
      'client request: pii-redactor',
      'client request: content-filter',
      'client request: format-normalizer',
      'client request: client-validator saw [EMAIL]',
      'server request: schema-validator saw [EMAIL]',
      'server request: parameter-validator saw [EMAIL]',
      'server request: sanitizer',
      'tool got EMAIL',
      // The SEP's worked example lists these two the other way round, against its own rule.
      'server response: content-filter',
      'server response: pii-redactor',
      'server response: response-validator saw Owner [EMAIL]',
      'client response: response-validator saw Owner [EMAIL]',
      'client response: response-enhancer',
    ]);
    await expect
      .poll(() => watched.toSorted())
      .toEqual([
        'client request: audit-logger saw [EMAIL]',
        'client response: audit-logger saw Owner [EMAIL]',
        'server request: audit-logger saw [EMAIL]',
        'server response: audit-logger saw Owner [EMAIL]',
      ]);
  });

  test.each([
    ['client', 'request', 0],
    ['server', 'request', 0],
    ['server', 'response', 1],
    ['client', 'response', 1],
  ])("a denial in the %s's %s chain reaches the application as an error", async (side, phase, runs) => {
    const deny = [
      { interceptor: defineValidator({ name: 'deny', hooks: on(phase), handler: () => ({ valid: false }) }) },
    ];
    let ran = 0;
    const client = await link(side === 'client' ? deny : [], side === 'server' ? deny : [], () => String(++ran));
    await expect(client.callTool(call)).rejects.toMatchObject({
      code: -32602,
      data: { validationErrors: [{ interceptor: 'deny' }] },
    });
    expect(ran).toBe(runs);
  });
});
