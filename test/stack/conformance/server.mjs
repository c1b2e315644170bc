// An SDK 2.x server with what the official conformance suite needs, on every revision.
// It serves stdio, or with `--http` a free loopback port, and then prints its URL.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  isLegacyRequest,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { addContent } from './content.mjs';
import { addInputTools, requestState } from './input.mjs';
import { addLiveTools } from './live.mjs';

function buildServer(notify) {
  const mcp = new McpServer(
    { name: 'conformance-server', version: '1.0.0' },
    { capabilities: { logging: {}, resources: { subscribe: true } }, requestState: { verify: requestState.verify } },
  );
  const subscribed = new Set();
  mcp.server.setRequestHandler('resources/subscribe', ({ params }) => (subscribed.add(params.uri), {}));
  mcp.server.setRequestHandler('resources/unsubscribe', ({ params }) => (subscribed.delete(params.uri), {}));
  addContent(mcp);
  addInputTools(mcp);
  addLiveTools(mcp, notify(mcp.server, subscribed));
  return mcp;
}

/** Notifies over the server's own connection. In the modern revision the SDK keeps the subscriptions itself. */
const overConnection = (era) => (server, subscribed) => ({
  toolsChanged: () => server.sendToolListChanged(),
  promptsChanged: () => server.sendPromptListChanged(),
  resourceUpdated: (uri) => (era === 'modern' || subscribed.has(uri)) && server.sendResourceUpdated({ uri }),
});

/** Keeps a session's events, so that a stream can be resumed. An event's id is its position. */
function createEventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message }) - 1),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[last];
      for (let at = Number(last) + 1; at < events.length; at++) {
        if (events[at].stream === stream) await send(String(at), events[at].message);
      }
      return stream;
    },
  };
}

function serveHttp() {
  const modern = createMcpHandler(() => buildServer(() => modern.notify), { legacy: 'reject' });
  const sessions = new Map();

  async function legacy(request) {
    const id = request.headers.get('mcp-session-id');
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      eventStore: createEventStore(),
      retryInterval: 200,
      onsessioninitialized: (opened) => void sessions.set(opened, transport),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await buildServer(overConnection('legacy')).connect(transport);
    return transport.handleRequest(request);
  }

  const handle = toNodeHandler({
    fetch: async (request) => ((await isLegacyRequest(request)) ? legacy(request) : modern.fetch(request)),
  });
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const http = createServer((request, response) => {
    if (guards.every((allows) => allows(request, response))) void handle(request, response);
  });
  http.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
}

if (process.argv.includes('--http')) serveHttp();
else serveStdio(({ era }) => buildServer(overConnection(era)));
