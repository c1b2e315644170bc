import type { IncomingHttpHeaders } from 'node:http';
import type { BoundaryContext } from '../boundary/context.js';
import type { Caller, Route } from '../boundary/exchange.js';
import { carrierOf } from '../boundary/trace-context.js';
import { RpcCode } from '../protocol/errors.js';
import type { Principal } from '../protocol/interceptor.js';
import { refusalMessage, type RefusalReason } from '../boundary/refusal-message.js';
import type { Incoming } from '../boundary/boundary.js';
import { idTextOf } from '../wire/message.js';
import type { HttpReply } from './http-reply.js';

/** An HTTP request to `/mcp` that has been let in. */
export interface Visit {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly headers: IncomingHttpHeaders;
  readonly principal: Principal | undefined;
  /** Of revision 2026-07-28 or later, which has no sessions. */
  readonly modern: boolean;
  readonly sessionId: string | undefined;
  /** The body of a POST. */
  readonly message: Incoming | undefined;
  readonly reply: HttpReply;
}

/** What stands behind the HTTP front. */
export interface Backend {
  visit(visit: Visit): void;
  close(): Promise<void>;
}

export function isInitialize({ message, modern }: Visit): boolean {
  return !modern && message?.kind === 'request' && message.method === 'initialize';
}

/** The route of a POST's message. Whatever the boundary says in the upstream's place ends the response. */
export function routeOf({ headers, reply, message }: Visit, caller: Caller, forward: Route['forward']): Route {
  return {
    caller,
    trace: carrierOf(headers),
    forward,
    answer: (text, status) => reply.finish(text, status),
    dismiss: () => (message?.kind === 'request' ? reply.endUnanswered() : reply.end()),
  };
}

export interface Refusal {
  status: number;
  reason: RefusalReason;
  /** A fixed phrase. */
  detail: string;
  code?: number;
}

/** Records the refusal, and answers with the request's id if it has one. */
export function refuseVisit(
  context: BoundaryContext,
  { reply, message, principal }: Pick<Visit, 'reply'> & Partial<Visit>,
  { status, reason, detail, code = RpcCode.invalidRequest }: Refusal,
): void {
  const request = message?.kind === 'request' ? message : undefined;
  context.refuse({ reason, detail, from: 'client', method: request?.method }, { principal });
  reply.refuse(status, { code, message: refusalMessage(reason, detail) }, request && idTextOf(request));
}

export function acceptsEvents({ headers: { accept } }: Visit): boolean {
  return accept === undefined || /text\/(?:event-stream|\*)|\*\/\*/i.test(accept);
}
