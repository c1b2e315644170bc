import type { Boundary } from '../boundary/boundary.js';
import { mirroredHeaders, type Headers } from '../boundary/mirrored-headers.js';
import type { Exchange, Outgoing, Route } from '../boundary/exchange.js';
import { RpcCode } from '../protocol/errors.js';
import { within } from '../protocol/eventually.js';
import { member } from '../protocol/json.js';
import type { Congestion } from './flow.js';
import {
  ACCEPT,
  httpFailure,
  SESSION_END_MS,
  type Abort,
  type HttpClient,
  type UpstreamRequest,
} from './http-client.js';
import { learnTools } from './tool-lookup.js';

const RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;
const FRUITLESS_RESUMES = 5;
const SEND_BACKLOG = 256;

/** One SSE stream, across its reconnections. */
interface Stream {
  readonly exchange: Exchange | null;
  /** Sends the request again with headers from a fresh tool list. Used once. */
  resend?: () => void;
  lastEventId?: string;
  retryMs: number;
  fruitless: number;
  abort?: Abort;
}

/** Plays the Streamable HTTP client for a client that speaks stdio. */
export class HttpLink {
  readonly ended: Promise<{ why: string; failed: boolean }>;
  private end!: (ending: { why: string; failed: boolean }) => void;
  private sessionId: string | undefined;
  private modern = false;
  private stopped = false;
  /** Separate POSTs can overtake each other, so messages wait for the handshake and for earlier notifications. */
  private turn: Promise<void> | undefined;
  private queued = 0;

  constructor(
    private readonly client: HttpClient,
    private readonly boundary: Boundary,
    private readonly route: Route,
    private readonly downstream: () => Congestion,
  ) {
    this.ended = new Promise((resolve) => (this.end = resolve));
  }

  send(text: string, outgoing?: Outgoing): void {
    const message = outgoing?.message;
    if (message?.kind === 'request') this.modern = outgoing?.exchange?.revision !== undefined;
    // A modern call was cancelled when its stream was closed.
    if (this.modern && message?.kind === 'notification' && message.method === 'notifications/cancelled') return;
    const holdsOthers =
      message?.kind === 'notification' || (message?.kind === 'request' && message.method === 'initialize');
    if (!this.turn && !holdsOthers) return void this.post(text, outgoing);
    this.queued += 1;
    const turn = (this.turn ?? Promise.resolve())
      .then(() => {
        const posted = this.post(text, outgoing);
        return holdsOthers ? within(LONGEST_RETRY_MS, posted) : undefined;
      })
      .then(() => {
        this.queued -= 1;
        if (this.turn === turn) this.turn = undefined;
      });
    this.turn = turn;
  }

  congestion(): Congestion {
    return this.queued > SEND_BACKLOG ? this.turn : undefined;
  }

  async stop(): Promise<void> {
    const goodbye = async (): Promise<void> => {
      await this.turn;
      if (this.sessionId === undefined) return;
      await new Promise((onEnd) => this.client.send({ method: 'DELETE', headers: this.sessionHeaders() }, { onEnd }));
    };
    await within(SESSION_END_MS, goodbye());
    this.stopped = true;
    await this.client.close();
  }

  private async post(body: string, outgoing?: Outgoing, isRetry = false): Promise<void> {
    const message = outgoing?.message;
    const exchange = message?.kind === 'request' ? (outgoing?.exchange ?? null) : null;
    if (exchange?.isOver) return;
    const { tools } = this.boundary.context;
    const params = outgoing?.params;
    const headers: Headers = exchange?.revision
      ? { 'mcp-protocol-version': exchange.revision, ...mirroredHeaders(exchange.method, params, params, {}, tools) }
      : exchange?.method === 'initialize'
        ? {}
        : this.sessionHeaders();
    const stream: Stream = { exchange, retryMs: RETRY_MS, fruitless: 0 };
    if (exchange?.revision && exchange.method === 'tools/call' && !isRetry) {
      // A stdio client need not have listed the tool, whose schema says which arguments go in headers.
      stream.resend = () => void learnTools(this.client, exchange, tools).then(() => this.post(body, outgoing, true));
    }
    if (exchange) exchange.onOver = ({ errorType }) => errorType === 'cancelled' && stream.abort?.();
    await this.open({ method: 'POST', headers: { ...headers, ...outgoing?.carrier, accept: ACCEPT }, body }, stream);
    if (message?.kind === 'notification' && message.method === 'notifications/initialized')
      this.listen({ exchange: null, retryMs: RETRY_MS, fruitless: 0 });
  }

  private listen(stream: Stream): void {
    if (this.stopped || (stream.exchange && stream.exchange.state !== 'forwarded')) return;
    const headers = { ...this.sessionHeaders(), accept: 'text/event-stream', 'last-event-id': stream.lastEventId };
    void this.open({ method: 'GET', headers }, stream);
  }

  /** Resolves at the first message, or at the end. */
  private open(request: UpstreamRequest, stream: Stream): Promise<void> {
    let httpStatus: number | undefined;
    let resending = false;
    const note = ({ id, retry }: { id?: string; retry?: string } = {}): void => {
      if (id) [stream.lastEventId, stream.fruitless] = [id, 0];
      if (retry && /^\d+$/.test(retry)) stream.retryMs = Math.min(Math.max(Number(retry), 10), LONGEST_RETRY_MS);
    };
    return new Promise((resolve) => {
      stream.abort = this.client.send(request, {
        onHead: (status, { 'mcp-session-id': sessionId }) => {
          httpStatus = status;
          if (stream.exchange?.method === 'initialize' && typeof sessionId === 'string') this.sessionId = sessionId;
        },
        onEmptyEvent: note,
        onMessage: (message, fields) => {
          note(fields);
          const code = message.kind === 'response' ? member(message.body.error, 'code') : undefined;
          resending = code === RpcCode.headerMismatch && stream.resend !== undefined;
          if (resending) return;
          // An error about our own GET or notification means nothing to the client.
          if (!stream.exchange && message.kind === 'response' && (message.id === null || Number(httpStatus) >= 400))
            return;
          void this.boundary.receive('server', message, { ...this.route, httpStatus, answers: stream.exchange });
          resolve();
        },
        onEnd: (failure) => {
          if (resending) stream.resend?.();
          else this.afterStream(request, stream, httpStatus, failure);
          resolve();
        },
        congestion: this.downstream,
      });
    });
  }

  private afterStream(
    { method, headers }: UpstreamRequest,
    stream: Stream,
    status: number | undefined,
    failure?: string,
  ): void {
    const { exchange } = stream;
    const retryable = status === undefined || status < 300 || status >= 500 || status === 409;
    const resumable = exchange
      ? stream.lastEventId !== undefined && !exchange.revision && stream.fruitless < FRUITLESS_RESUMES
      : method === 'GET';
    if (retryable && resumable && (!exchange || exchange.state === 'forwarded')) {
      const delay = Math.min(stream.retryMs * 2 ** Math.min(stream.fruitless++, 8), LONGEST_RETRY_MS);
      return void setTimeout(() => this.listen(stream), delay).unref();
    }
    if (exchange?.state === 'forwarded') {
      const { why, upstream } = httpFailure(status, failure);
      if (status !== undefined && status < 300) this.boundary.exchanges.abandon(exchange);
      this.boundary.exchanges.fail(exchange, why, { upstream });
    } else if (!exchange && method === 'POST' && (status === undefined || status >= 300))
      this.boundary.context.dropped('upstream_refused');
    if (status === 404 && method === 'POST' && headers['mcp-session-id'] !== undefined) {
      this.end({ why: 'The upstream has ended the session', failed: true });
    }
  }

  private sessionHeaders(): Headers {
    return { 'mcp-session-id': this.sessionId, 'mcp-protocol-version': this.boundary.exchanges.revision };
  }
}
