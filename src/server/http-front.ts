import { randomUUID } from 'node:crypto';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { frameOf, readBody } from '../http/body.js';
import { createGate } from '../http/gate.js';
import { listen, type Listener } from '../http/listen.js';
import { RpcCode } from '../protocol/errors.js';
import type { Principal } from '../protocol/interceptor.js';
import type { Logger } from '../protocol/logger.js';
import type { FrontSettings } from '../protocol/settings.js';
import { errorText } from '../wire/replies.js';
import type { Caller, Responder, ResponderOptions } from './responder.js';

/** Serves MCP's Streamable HTTP and plain JSON-RPC POST on `/mcp`, always answering in JSON. */
export function serveHttp(
  responder: Responder,
  settings: FrontSettings,
  options: ResponderOptions & { logger: Logger },
): Promise<Listener> {
  const gate = createGate(settings);

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path] = (request.url ?? '').split('?', 1);
    if (path === '/healthz') return send(response, 200, '{"status":"ok"}');
    if (path !== '/mcp') return send(response, 404, problem('Not found: the endpoint is /mcp'));
    const admission = await gate.admit(request);
    if (!admission.ok) {
      options.onRefusal({ reason: admission.reason, detail: admission.detail });
      return send(response, admission.status, problem(`Refused: ${admission.detail}`), admission.headers);
    }
    if (request.method !== 'POST') return send(response, 405, problem('Only POST is served'), { allow: 'POST' });

    const body = await readBody(request, options.limits.messageSize);
    if (body.kind === 'aborted') return;
    const answer = await responder.respond(frameOf(body), callerOf(request, response, admission.principal));
    if (!answer) return void response.writeHead(speaksMcp(request) ? 202 : 204).end();
    // The session is not stored, so any replica can serve it. It only says whose request a cancellation means.
    send(response, answer.status, answer.text, answer.opensSession ? { 'mcp-session-id': randomUUID() } : {});
  }

  return listen(
    settings.listen,
    (request, response) => void handle(request, response).catch(() => response.destroy()),
    options.logger,
  );
}

function callerOf(request: IncomingMessage, response: ServerResponse, principal: Principal | undefined): Caller {
  const headers = request.headers as Record<string, string | undefined>;
  const { traceparent, tracestate, baggage } = headers;
  return {
    scope: headers['mcp-session-id'],
    principal,
    headers: { traceparent, tracestate, baggage },
    mirror: { revision: headers['mcp-protocol-version'], method: headers['mcp-method'] },
    onStart: (cancel) => void response.once('close', () => response.writableEnded || cancel()),
  };
}

/** MCP acknowledges a notification with 202, and plain JSON-RPC with 204. */
function speaksMcp({ headers }: IncomingMessage): boolean {
  return 'mcp-protocol-version' in headers || 'mcp-session-id' in headers || /event-stream/.test(headers.accept ?? '');
}

function problem(message: string): string {
  return errorText(undefined, { code: RpcCode.invalidRequest, message });
}

function send(response: ServerResponse, status: number, text: string, headers?: OutgoingHttpHeaders): void {
  const length = Buffer.byteLength(text);
  response.writeHead(status, { ...headers, 'content-type': 'application/json', 'content-length': length }).end(text);
}
