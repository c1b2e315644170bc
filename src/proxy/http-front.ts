import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Incoming } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import { findMismatch } from '../boundary/mirrored-headers.js';
import { frameOf, readBody } from '../http/body.js';
import { createGate, type Gate } from '../http/gate.js';
import { listen } from '../http/listen.js';
import { RpcCode } from '../protocol/errors.js';
import { MODERN_REVISION, modernRevisionOf } from '../protocol/mcp.js';
import type { FrontSettings } from '../protocol/settings.js';
import { parseMessage } from '../wire/message.js';
import { ChildBackend } from './child-backend.js';
import { HttpClient } from './http-client.js';
import { HttpRelay } from './http-relay.js';
import { HttpReply } from './http-reply.js';
import { logFault } from './log-fault.js';
import { MessageBatch, type Schedule } from './message-batch.js';
import type { Proxy, Upstream } from './settings.js';
import { refuseVisit, type Backend, type Refusal, type Visit } from './visit.js';

const CLOSE_MS = 500;
const METHODS = 'GET, POST, DELETE';

export interface HttpFrontSettings extends FrontSettings {
  /** A session that no request has used for this long is ended. */
  sessionIdleMs: number;
}

export async function startHttpProxy(
  context: BoundaryContext,
  settings: HttpFrontSettings,
  upstream: Upstream,
): Promise<Proxy> {
  const gate = createGate(settings);
  const { sessionIdleMs, auth } = settings;
  const schedule = new MessageBatch(context);
  const backend: Backend =
    'url' in upstream
      ? new HttpRelay(context, await HttpClient.open(upstream, context.limits, schedule), {
          sessionIdleMs,
          passthrough: auth === 'passthrough',
        })
      : new ChildBackend(context, upstream, schedule, sessionIdleMs);
  const front = new HttpFront(context, gate, backend, schedule, settings.allowedOrigins.length > 0);
  const listener = await listen(
    settings.listen,
    (request, response) => front.handle(request, response),
    context.logger,
  );
  let closed: Promise<void> | undefined;
  return {
    ended: new Promise(() => {}),
    failure: () => undefined,
    drain(graceMs) {
      closed = listener.close(graceMs + CLOSE_MS);
      return context.drain(graceMs);
    },
    close: async () => void (await Promise.all([backend.close(), closed])),
  };
}

class HttpFront {
  private reading = 0;

  constructor(
    private readonly context: BoundaryContext,
    private readonly gate: Gate,
    private readonly backend: Backend,
    private readonly schedule: Schedule,
    private readonly servesBrowsers: boolean,
  ) {}

  handle(request: IncomingMessage, response: ServerResponse): void {
    const path = request.url?.split('?', 1)[0];
    if (path === '/mcp' || path === '/mcp/') {
      return void this.serve(request, response).catch((error: unknown) => {
        logFault(this.context.logger, error);
        response.destroy();
      });
    }
    const ready = path === '/healthz' || !this.context.draining;
    const [status, text] =
      path !== '/healthz' && path !== '/readyz' ? [404, 'not found'] : ready ? [200, 'ok'] : [503, 'shutting down'];
    response.writeHead(status, { 'content-type': 'text/plain' }).end(`${text}\n`);
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { context } = this;
    const { method, headers } = request;
    const reply = new HttpReply(response, this.schedule);
    const pending = this.gate.admit(request);
    const admission = pending instanceof Promise ? await pending : pending;
    if (this.servesBrowsers && headers.origin && (admission.ok || admission.reason !== 'origin')) {
      allowBrowser(request, response);
      if (method === 'OPTIONS') return reply.end(204);
    }
    if (!admission.ok) {
      reply.headers = admission.headers;
      return refuseVisit(context, { reply }, admission);
    }
    if (method !== 'POST' && method !== 'GET' && method !== 'DELETE') {
      reply.headers = { allow: METHODS };
      return reply.end(405);
    }
    const { principal } = admission;
    let message: Incoming | undefined;
    if (method === 'POST') {
      const refusal = this.refusalOfBody(request);
      if (refusal) return refuseVisit(context, { reply, principal }, refusal);
      this.reading += 1;
      const body = await readBody(request, context.limits.messageSize);
      this.reading -= 1;
      if (body.kind === 'aborted') return;
      message = parseMessage(frameOf(body), context.limits.depth);
    }

    const declared = message?.kind === 'request' ? modernRevisionOf(message.body.params) : undefined;
    const modern = declared !== undefined || isModernRevision(headers['mcp-protocol-version']);
    const sessionId = modern ? undefined : headers['mcp-session-id']?.toString();
    const visit: Visit = { method, headers, principal, modern, sessionId, message, reply };
    const mismatch = message?.kind === 'request' ? findMismatch(headers, message, context.tools) : undefined;
    if (mismatch === undefined) return this.schedule.arrive(() => this.backend.visit(visit), reply.cut);
    const detail = `the ${mismatch} header is missing or does not match the body`;
    refuseVisit(context, visit, { status: 400, reason: 'header_mismatch', detail, code: RpcCode.headerMismatch });
  }

  private refusalOfBody({ headers }: IncomingMessage): Refusal | undefined {
    // A web page can send other types without asking, and another charset would be read differently upstream.
    if (!/^application\/json\s*(?:;\s*charset="?utf-?8"?\s*)?$/i.test(headers['content-type'] ?? '')) {
      return { status: 415, reason: 'malformed', detail: 'the Content-Type is not application/json' };
    }
    if ((headers['content-encoding'] ?? 'identity') !== 'identity')
      return { status: 415, reason: 'malformed', detail: 'the body is compressed' };
    // Bodies being read are not yet calls, so they get an allowance of their own.
    const isFull = this.reading >= Math.max(this.context.limits.inFlight, 1024);
    return isFull
      ? { status: 429, reason: 'limit', detail: 'limits.inFlight', code: RpcCode.internalError }
      : undefined;
  }
}

function isModernRevision(header: unknown): boolean {
  return typeof header === 'string' && /^\d{4}-\d\d-\d\d$/.test(header) && header >= MODERN_REVISION;
}

function allowBrowser({ headers }: IncomingMessage, response: ServerResponse): void {
  response.setHeader('access-control-allow-origin', headers.origin ?? '');
  response.setHeader('access-control-allow-methods', METHODS);
  response.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? '');
  response.setHeader('access-control-expose-headers', 'Mcp-Session-Id, WWW-Authenticate');
  response.setHeader('vary', 'Origin');
}
