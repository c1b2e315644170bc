import { RpcCode } from '../protocol/errors.js';
import { INVOKE_METHODS, LIST_METHODS } from '../protocol/hooks.js';
import type { Principal, TraceCarrier } from '../protocol/interceptor.js';
import { isObject, member, type JsonObject } from '../protocol/json.js';
import { modernRevisionOf } from '../protocol/mcp.js';
import type { Limits } from '../protocol/settings.js';
import { stringifyKeepingNumbers } from '../wire/exact-numbers.js';
import { idTextOf, parseMessage, type Fault, type Frame, type RequestMessage } from '../wire/message.js';
import { errorText } from '../wire/replies.js';
import { textAt } from '../wire/scan.js';
import type { InterceptorHost } from './host.js';
import { errorReply, type Reply } from './reply.js';
import { checkRevision, discoverResult, initializeResult, modernResult, type Mirror } from './revisions.js';

export interface Refusal {
  reason: 'authentication' | 'origin' | 'limit' | 'malformed' | 'ambiguous' | 'header_mismatch';
  /** A fixed phrase. */
  detail: string;
  principal?: Principal;
}

export interface ResponderOptions {
  limits: Limits;
  onRefusal(refusal: Refusal): void;
}

export interface Caller {
  /** Request ids are unique within it, and only it can cancel them. Without one, neither applies. */
  scope?: string;
  principal?: Principal;
  headers?: TraceCarrier;
  mirror?: Mirror;
  /** Given the way to cancel this request, for when the caller leaves. */
  onStart?(cancel: () => void): void;
}

export interface Response {
  text: string;
  /** What HTTP should make of it. */
  status: number;
  opensSession?: boolean;
}

/** A whole MCP server that offers only interceptors. It needs no handshake, and keeps nothing between requests. */
export interface Responder {
  /** Undefined when nothing is owed: a notification, or a cancelled request. Never rejects. */
  respond(frame: Frame, caller: Caller): Promise<Response | undefined>;
}

export function createResponder(host: InterceptorHost, options: ResponderOptions): Responder {
  const { limits } = options;
  const cancellable = new Map<string, AbortController>();
  let inFlight = 0;

  function refuse(
    { reason, detail, code, idText }: Pick<Fault, 'reason' | 'detail' | 'code' | 'idText'>,
    caller: Caller,
  ): Response {
    options.onRefusal({ reason, detail, principal: caller.principal });
    const message = reason === 'limit' ? `Refused: over ${detail}` : `Refused: ${detail}`;
    const status = detail === 'limits.messageSize' ? 413 : detail === 'limits.inFlight' ? 429 : 400;
    return { status, text: errorText(idText, { code, message }) };
  }

  async function invoke(request: RequestMessage, caller: Caller): Promise<Reply | Response | undefined> {
    const key = keyOf(caller, request.id);
    const refusal = { code: RpcCode.invalidRequest, idText: idTextOf(request) };
    if (inFlight >= limits.inFlight) return refuse({ ...refusal, reason: 'limit', detail: 'limits.inFlight' }, caller);
    if (key && cancellable.has(key)) {
      return refuse({ ...refusal, reason: 'ambiguous', detail: 'the id is already in flight' }, caller);
    }
    const controller = new AbortController();
    const { signal } = controller;
    caller.onStart?.(() => controller.abort());
    if (key) cancellable.set(key, controller);
    inFlight += 1;
    try {
      const reply = await host.invoke(request.body.params, {
        signal,
        principal: caller.principal,
        headers: caller.headers,
      });
      return signal.aborted ? undefined : reply;
    } finally {
      inFlight -= 1;
      if (key) cancellable.delete(key);
    }
  }

  async function lookUp({ method, body: { params } }: RequestMessage): Promise<Reply> {
    if (LIST_METHODS.has(method)) return host.list(params);
    // The capability names events, which are known only once the host's own sources have answered.
    if (method === 'initialize' || method === 'server/discover') await host.list({});
    if (method === 'initialize') return { result: initializeResult(params, host.capabilities()) };
    if (method === 'server/discover') return { result: discoverResult(host.capabilities()) };
    return method === 'ping' ? { result: {} } : errorReply(RpcCode.methodNotFound, 'Method not found');
  }

  async function answer(request: RequestMessage, caller: Caller): Promise<Response | undefined> {
    const idText = idTextOf(request);
    const problem = checkRevision(request, caller.mirror);
    if (problem) {
      const { code, message: detail } = problem;
      if (code === RpcCode.headerMismatch)
        options.onRefusal({ reason: 'header_mismatch', detail, principal: caller.principal });
      return { status: 400, text: errorText(idText, problem) };
    }
    const reply = await (INVOKE_METHODS.has(request.method) ? invoke(request, caller) : lookUp(request));
    if (!reply || 'text' in reply) return reply;
    const modern = modernRevisionOf(request.body.params) !== undefined;
    if ('error' in reply) {
      const status = modern && reply.error.code === RpcCode.methodNotFound ? 404 : 200;
      return { status, text: errorText(idText, reply.error) };
    }
    const result = resultText(modern ? modernResult(reply.result) : reply.result, request);
    const text = `{"jsonrpc":"2.0","id":${idText},"result":${result}}`;
    return { status: 200, text, opensSession: request.method === 'initialize' };
  }

  return {
    async respond(frame, caller) {
      const message = parseMessage(frame, limits.depth);
      if (message.kind === 'fault') return refuse(message, caller);
      if (message.kind === 'batch') {
        return refuse(
          { reason: 'malformed', detail: 'batches are not supported', code: RpcCode.invalidRequest },
          caller,
        );
      }
      if (message.kind === 'request') {
        return answer(message, caller).catch(() => ({
          status: 200,
          text: errorText(idTextOf(message), { code: RpcCode.internalError, message: 'Internal error' }),
        }));
      }
      if (message.body.method === 'notifications/cancelled') {
        cancellable.get(keyOf(caller, member(message.body.params, 'requestId')) ?? '')?.abort();
      }
      return undefined;
    },
  };
}

function keyOf({ scope, principal }: Caller, id: unknown): string | undefined {
  return scope === undefined ? undefined : JSON.stringify([scope, principal?.id, id]);
}

/** A payload that goes back keeps the digits of the numbers that it came with. */
function resultText(result: JsonObject, { body: { params }, text }: RequestMessage): string {
  if (!isObject(params) || result.payload === undefined) return JSON.stringify(result);
  return stringifyKeepingNumbers(result, params, textAt(text, ['params']) ?? '{}');
}
