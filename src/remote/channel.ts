import { InterceptorFailure, RpcCode } from '../protocol/errors.js';
import type { TraceCarrier } from '../protocol/interceptor.js';
import { member, type JsonObject } from '../protocol/json.js';
import type { Logger } from '../protocol/logger.js';
import { idTextOf, parseMessage, type Fault, type Frame, type Message, type RequestMessage } from '../wire/message.js';

/** An answer that is not a result. The server's own words are dropped, since they may quote the payload. */
export interface Rejection {
  /** Of a JSON-RPC error. */
  code?: number;
  /** Of an HTTP response that is not a success. */
  status?: number;
  /** The server has forgotten our session, so it ran nothing. */
  sessionExpired?: boolean;
}

export type Answer = { result: unknown } | { rejection: Rejection };

export interface RequestOptions {
  signal: AbortSignal;
  trace?: TraceCarrier;
}

/** JSON-RPC to one server, until the connection is lost. */
export interface Channel {
  /** The MCP revision in use, once known. */
  revision?: string;
  /** Rejects with an `InterceptorFailure` when no answer came, or with the signal's reason. */
  request(method: string, params: JsonObject, options: RequestOptions): Promise<Answer>;
  /** Never rejects. */
  notify(method: string, params: JsonObject, signal?: AbortSignal): Promise<void>;
  /** Calls in flight may finish until `giveUp` settles. */
  close(giveUp: Promise<void>): Promise<void>;
}

export interface ChannelOptions {
  label: string;
  logger: Logger;
  /** The largest answer, in bytes. */
  messageSize: number;
  /** The server may have been replaced, so it must be asked again what it offers. */
  onLost(reason: string): void;
}

const MAX_ANSWER_DEPTH = 1024;

export function messageText(method: string, params: JsonObject, id?: number): string {
  return JSON.stringify({ jsonrpc: '2.0', id, method, params });
}

/** What a server sent in one frame. Some write every member, with the unused ones as null. */
export function messagesIn(frame: Frame): readonly (Message | Fault)[] {
  const parsed = parseMessage(frame, MAX_ANSWER_DEPTH);
  if (parsed.kind === 'batch') return parsed.members;
  if (parsed.kind !== 'fault' || parsed.detail !== 'more than one of method, result and error') return [parsed];
  const body = JSON.parse((frame as Buffer | string).toString()) as JsonObject;
  const trimmed = withoutNulls(body);
  return Object.keys(trimmed).length < Object.keys(body).length ? messagesIn(JSON.stringify(trimmed)) : [parsed];
}

export function withoutNulls(value: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field != null));
}

export function answerOf(response: JsonObject): Answer {
  if (response.error == null) return { result: response.result };
  const code = member(response.error, 'code');
  return { rejection: { code: typeof code === 'number' ? code : RpcCode.internalError } };
}

export function unreadableAnswer({ reason, detail }: Fault): InterceptorFailure {
  return new InterceptorFailure(
    'bad_result',
    `the answer is ${reason === 'limit' ? `over ${detail}` : `unreadable: ${detail}`}`,
  );
}

/** We offer a server nothing but `ping`. */
export function responseTo(request: RequestMessage): string {
  const body =
    request.method === 'ping'
      ? '"result":{}'
      : `"error":{"code":${RpcCode.methodNotFound},"message":"Method not found"}`;
  return `{"jsonrpc":"2.0","id":${idTextOf(request)},${body}}`;
}

export function failureOf(method: string, { code, status }: Rejection): InterceptorFailure {
  if (status === 401 || status === 403) {
    return new InterceptorFailure('error', `HTTP ${status}: the server did not accept the credentials`);
  }
  const parts = [status && `HTTP ${status}`, code !== undefined && `JSON-RPC error ${code}`].filter(Boolean);
  const behindGateway = status === 502 || status === 503 || status === 504;
  const cause = behindGateway ? 'unreachable' : code === RpcCode.timeout && !status ? 'timeout' : 'error';
  const hint = status && status >= 300 && status < 400 ? ' (redirects are not followed)' : '';
  return new InterceptorFailure(cause, `${method} was answered with ${parts.join(', ')}${hint}`);
}
