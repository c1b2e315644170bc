// The two lines of the TypeScript SDK behind one face. Both answer a server's questions with texts for `stamp.mjs`.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as Stdio1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as Http1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';

const INFO = { name: 'peer', version: '1.0.0' };
const capabilities = { sampling: {}, elicitation: { form: {} }, roots: {} };

const QUESTIONS = [
  {
    method: 'sampling/createMessage',
    schema: CreateMessageRequestSchema,
    answer: () => ({
      model: 'none',
      role: 'assistant',
      content: { type: 'text', text: '<sampling/createMessage response>' },
    }),
  },
  {
    method: 'elicitation/create',
    schema: ElicitRequestSchema,
    answer: ({ requestedSchema: { required = [] } }) => ({
      action: 'accept',
      content: Object.fromEntries(required.map((field) => [field, '<elicitation/create response>'])),
    }),
  },
  {
    method: 'roots/list',
    schema: ListRootsRequestSchema,
    answer: () => ({ roots: [{ uri: 'file:///project', name: '<roots/list response>' }] }),
  },
];

async function connect(client, transport, keyOf, callTool) {
  const [asked, notified] = [[], []];
  for (const question of QUESTIONS) {
    client.setRequestHandler(keyOf(question), ({ params }) => (asked.push(params), question.answer(params)));
  }
  client.fallbackNotificationHandler = async (notification) => void notified.push(notification);
  await client.connect(transport);
  /** Calls a tool and gives the text of its result. */
  const call = async (name, args = {}, options = undefined) => {
    const { content } = await callTool({ name, arguments: args }, options);
    return content.map(({ text }) => text).join('\n');
  };
  return { client, transport, asked, notified, call };
}

export function connectSdk1({ url, launch }) {
  const client = new Client1(INFO, { capabilities });
  const transport = url ? new Http1(new URL(url)) : new Stdio1(launch);
  const callTool = (params, options) => client.callTool(params, undefined, options);
  return connect(client, transport, ({ schema }) => schema, callTool);
}

export function connectSdk2({ url, launch }, options) {
  const client = new Client(INFO, { capabilities, ...options });
  const transport = url ? new StreamableHTTPClientTransport(new URL(url)) : new StdioClientTransport(launch);
  return connect(client, transport, ({ method }) => method, client.callTool.bind(client));
}
