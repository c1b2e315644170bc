import { unescape } from 'node:querystring';
import { Agent, type Dispatcher } from 'undici';
import { InterceptorFailure } from '../protocol/errors.js';
import type { JsonObject } from '../protocol/json.js';
import { MODERN_REVISION } from '../protocol/mcp.js';
import { VERSION } from '../protocol/version.js';
import {
  messageText,
  responseTo,
  type Answer,
  type Channel,
  type ChannelOptions,
  type RequestOptions,
} from './channel.js';
import { readAnswer } from './http-answer.js';

type Headers = Record<string, string | undefined>;

const COURTESY_MS = 1000;
const HEADER_TEXT = /^[\x20-\x7e]*$/;
const NETWORK_REASONS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'connection reset',
  ENOTFOUND: 'unknown host',
  UND_ERR_SOCKET: 'connection closed',
  UND_ERR_INVALID_ARG: 'a configured header is not valid',
};

/** JSON-RPC over POST: MCP's Streamable HTTP once `revision` is set, and nothing more than that without. */
export class HttpChannel implements Channel {
  revision?: string;
  // Each request has a deadline of its own.
  private readonly agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  private readonly url: URL;
  private readonly headers: Headers;
  private readonly inFlight = new Set<Promise<unknown>>();
  private sessionId: string | undefined;
  private lastId = 0;

  constructor(
    { endpoint, headers = {} }: { endpoint: string; headers?: Readonly<Record<string, string>> },
    private readonly options: ChannelOptions,
  ) {
    this.url = new URL(endpoint);
    this.headers = {
      'user-agent': `sightline/${VERSION}`,
      authorization: basicCredentials(this.url),
      ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    };
  }

  request(method: string, params: JsonObject, options: RequestOptions): Promise<Answer> {
    const answer = this.exchange(method, params, options);
    const forget = (): void => void this.inFlight.delete(answer);
    this.inFlight.add(answer);
    answer.then(forget, forget);
    return answer;
  }

  notify(method: string, params: JsonObject, signal?: AbortSignal): Promise<void> {
    return this.tell('POST', messageText(method, params), signal);
  }

  async close(giveUp: Promise<void>): Promise<void> {
    await Promise.race([Promise.allSettled(this.inFlight), giveUp]);
    if (this.sessionId) await this.tell('DELETE');
    await this.agent.destroy();
  }

  private async exchange(method: string, params: JsonObject, { signal, trace = {} }: RequestOptions): Promise<Answer> {
    const id = ++this.lastId;
    const modern = this.revision === MODERN_REVISION;
    const extra: Headers = modern ? { 'mcp-method': method } : {};
    // The caller chose the baggage, and must not be able to break the request with it.
    for (const name of ['traceparent', 'tracestate', 'baggage'] as const) {
      if (trace[name] && HEADER_TEXT.test(trace[name])) extra[name] = trace[name];
    }
    try {
      const response = await this.send('POST', messageText(method, params, id), signal, extra);
      const sessionId = response.headers['mcp-session-id'];
      if (method === 'initialize' && response.statusCode < 300 && typeof sessionId === 'string')
        this.sessionId = sessionId;
      const answer = await readAnswer(response, {
        id,
        messageSize: this.options.messageSize,
        onRequest: (request) => void this.tell('POST', responseTo(request)),
      });
      return 'rejection' in answer ? this.checkSession(answer) : answer;
    } catch (error) {
      if (signal.aborted) {
        if (this.revision && !modern) void this.notify('notifications/cancelled', { requestId: id });
        throw signal.reason;
      }
      const failure = error instanceof InterceptorFailure ? error : networkFailure(error);
      if (failure.cause === 'unreachable') this.options.onLost(failure.message);
      throw failure;
    }
  }

  private checkSession({ rejection }: Extract<Answer, { rejection: unknown }>): Answer {
    const { status = 200 } = rejection;
    // The specification says 404 for an unknown session; many servers say 400.
    const lost = this.sessionId !== undefined && (status === 404 || status === 400);
    if (lost || (status >= 502 && status <= 504)) this.options.onLost(`HTTP ${status}`);
    return { rejection: { ...rejection, sessionExpired: lost && status === 404 } };
  }

  private send(
    method: string,
    body: string | undefined,
    signal: AbortSignal,
    extra?: Headers,
  ): Promise<Dispatcher.ResponseData> {
    const { origin, pathname, search } = this.url;
    const headers = {
      ...this.headers,
      'mcp-protocol-version': this.revision,
      'mcp-session-id': this.sessionId,
      ...extra,
    };
    return this.agent.request({ origin, path: pathname + search, method, headers, body, signal });
  }

  private async tell(
    method: 'POST' | 'DELETE',
    body?: string,
    signal = AbortSignal.timeout(COURTESY_MS),
  ): Promise<void> {
    try {
      await (await this.send(method, body, signal)).body.dump();
    } catch {
      // Nothing waits on it, and a server that is down will fail the next request.
    }
  }
}

function basicCredentials({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`;
}

/** Only the code is kept, as an error's text may quote a header or the URL. */
function networkFailure(error: unknown): InterceptorFailure {
  const { code = 'network error' } = error as NodeJS.ErrnoException;
  const known = NETWORK_REASONS[code];
  return new InterceptorFailure('unreachable', known ? `${known} (${code})` : code);
}
