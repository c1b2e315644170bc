import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher, Pool } from 'undici';
import type { Incoming } from '../boundary/boundary.js';
import type { Headers } from '../boundary/mirrored-headers.js';
import type { Limits } from '../protocol/settings.js';
import { FrameBuffer } from '../wire/frame-buffer.js';
import { withoutBom, type ChunkReader } from '../wire/lines.js';
import { parseMessage } from '../wire/message.js';
import { createSseParser, type SseFields } from '../wire/sse.js';
import { throttle, type Congestion } from './flow.js';
import { AT_ONCE, type Schedule } from './message-batch.js';
import type { UrlUpstream } from './settings.js';

/** How long to wait for an upstream to acknowledge the end of a session. */
export const SESSION_END_MS = 1000;

export const ACCEPT = 'application/json, text/event-stream';

export interface UpstreamRequest {
  method: 'GET' | 'POST' | 'DELETE';
  headers: Headers;
  body?: string;
}

export interface ResponseHandlers {
  onHead?(status: number, headers: Headers, isStream: boolean): void;
  /** The body, or one event of a stream. */
  onMessage?(message: Incoming, fields?: SseFields): void;
  /** An event that has no data. */
  onEmptyEvent?(fields: SseFields, hasDataLine: boolean): void;
  onComment?(text: string): void;
  /** Called once, unless the request is aborted. `failure` is an error code. */
  onEnd?(failure?: string): void;
  congestion?: () => Congestion;
}

export type Abort = () => void;

/** The upstream's MCP endpoint. It follows no redirect, and times nothing out but connecting. */
export class HttpClient {
  private readonly path: string;
  private readonly fixed: Record<string, string>;

  private constructor(
    private readonly pool: Pool,
    { url, headers }: UrlUpstream,
    private readonly limits: Limits,
    private readonly schedule: Schedule,
  ) {
    const { pathname, search, username, password } = new URL(url);
    this.path = pathname + search;
    const login = Buffer.from(`${decodeURIComponent(username)}:${decodeURIComponent(password)}`).toString('base64');
    this.fixed = {
      ...(username && { authorization: `Basic ${login}` }),
      ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    };
  }

  static async open(upstream: UrlUpstream, limits: Limits, schedule = AT_ONCE): Promise<HttpClient> {
    const { Pool } = await import('undici');
    return new HttpClient(
      new Pool(new URL(upstream.url).origin, { headersTimeout: 0, bodyTimeout: 0 }),
      upstream,
      limits,
      schedule,
    );
  }

  send({ method, headers, body }: UpstreamRequest, handlers: ResponseHandlers = {}): Abort {
    const reader = new ResponseReader(handlers, this.limits, this.schedule);
    const all = { ...headers, ...this.fixed, ...(body !== undefined && { 'content-type': 'application/json' }) };
    this.schedule.depart(
      () => this.pool.dispatch({ path: this.path, method, headers: all, body }, reader),
      reader.onFault,
    );
    return () => reader.abort();
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}

class ResponseReader implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;
  private decoder: Transform | undefined;
  private body: ChunkReader | undefined;
  private over = false;

  constructor(
    private readonly handlers: ResponseHandlers,
    private readonly limits: Limits,
    private readonly schedule: Schedule,
  ) {}

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.over) controller.abort(new Error('aborted'));
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: Headers): void {
    if (status >= 200) this.inTurn(() => this.start(status, headers));
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.inTurn(() => {
      if (!this.decoder) return this.read(chunk, controller);
      if (this.decoder.write(chunk) || controller.paused) return;
      controller.pause();
      this.decoder.once('drain', () => controller.resume());
    });
  }

  onResponseEnd(): void {
    this.controller = undefined;
    this.inTurn(() => (this.decoder ? this.decoder.end() : this.finish()));
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.controller = undefined;
    this.inTurn(() => this.finish((error as NodeJS.ErrnoException).code ?? error.name));
  }

  readonly onFault = (): void => this.finish('INTERNAL_FAULT');

  abort(): void {
    if (this.over) return;
    this.over = true;
    this.decoder?.destroy();
    this.controller?.abort(new Error('aborted'));
  }

  private inTurn(work: () => void): void {
    this.schedule.arrive(() => this.over || work(), this.onFault);
  }

  private start(status: number, headers: Headers): void {
    const isStream = status < 300 && /^\s*text\/event-stream/i.test(String(headers['content-type']));
    this.body = isStream ? this.eventReader() : this.wholeReader(status);
    const encoding = String(headers['content-encoding'] ?? 'identity').toLowerCase();
    if (encoding !== 'identity') {
      const decoder = (this.decoder = encoding === 'br' ? createBrotliDecompress() : createUnzip());
      decoder.on('data', (chunk: Buffer) => this.read(chunk, decoder));
      decoder.on('end', () => this.finish()).on('error', () => this.finish('BAD_ENCODING'));
    }
    this.handlers.onHead?.(status, headers, isStream);
  }

  private read(chunk: Buffer, source: { pause(): unknown; resume(): unknown }): void {
    if (this.over) return;
    this.body?.push(chunk);
    if (this.handlers.congestion) throttle(source, this.handlers.congestion);
  }

  private finish(failure?: string): void {
    if (this.over) return;
    this.abort();
    if (failure === undefined) this.body?.end();
    this.handlers.onEnd?.(failure);
  }

  private eventReader(): ChunkReader {
    const { handlers, limits } = this;
    return createSseParser(limits.messageSize, {
      onComment: (text) => handlers.onComment?.(text),
      onEvent({ data, ...fields }) {
        if (data === undefined || (Buffer.isBuffer(data) && data.length === 0))
          handlers.onEmptyEvent?.(fields, data !== undefined);
        else handlers.onMessage?.(parseMessage(data, limits.depth), fields);
      },
    });
  }

  private wholeReader(status: number): ChunkReader {
    const frame = new FrameBuffer(this.limits.messageSize);
    const end = (): void => {
      if (frame.isEmpty || (status >= 300 && status < 400)) return;
      const bytes = frame.take();
      const message = parseMessage(Buffer.isBuffer(bytes) ? withoutBom(bytes) : bytes, this.limits.depth);
      // An error page, or "Accepted", is no fault of the protocol. It is not passed on either.
      if (status === 200 || message.kind !== 'fault') this.handlers.onMessage?.(message);
    };
    return { push: (chunk) => frame.add(chunk), end };
  }
}

/** Why a call got no answer over HTTP, and the status that its caller should see. */
export function httpFailure(
  upstream: number | undefined,
  failure: string | undefined,
): { why: string; upstream?: number; status: number } {
  if (upstream === undefined) return { why: `The upstream could not be reached (${failure})`, status: 502 };
  if (upstream >= 300)
    return { why: `The upstream answered HTTP ${upstream}`, upstream, status: upstream >= 400 ? upstream : 502 };
  return { why: 'The upstream ended its response without an answer', upstream, status: 502 };
}
