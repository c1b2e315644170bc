// What a caller is told when its message is stopped: never exception text, and findings only as the audit log has them.
import type { Decision } from '../chain/crossing.js';
import type { OperationEnd } from '../chain/observer.js';
import { createEchoScrubber, scrubText } from '../detect/index.js';
import { RpcCode } from '../protocol/errors.js';
import { member } from '../protocol/json.js';
import { errorText, resultText, type RpcError } from '../wire/replies.js';
import type { BoundaryContext, TapVerdict } from './context.js';
import type { Exchange } from './exchange.js';
import { Stopped } from './screening.js';

const MOST_FINDINGS = 32;
const LONGEST_TEXT = 1024;

export interface Block {
  readonly error: RpcError;
  readonly verdict: TapVerdict;
  readonly findings: readonly ValidationError[];
}

interface ValidationError {
  interceptor: string;
  severity: string;
  message: string;
  path?: string;
}

/** Whatever was thrown while screening blocks the message, our own faults included. */
export function blockOf(thrown: unknown, traceId: string, { logger }: BoundaryContext): Block {
  if (!(thrown instanceof Stopped)) {
    const frames =
      thrown instanceof Error ? thrown.stack?.split('\n').filter((line) => line.startsWith('    at ')) : undefined;
    logger.error({ trace_id: traceId, frames }, 'a message was refused because of a fault in Sightline');
    return {
      error: { code: RpcCode.internalError, message: 'Internal error', data: { traceId } },
      verdict: { blocked: true },
      findings: [],
    };
  }
  if ('error' in thrown.why)
    return { error: { ...thrown.why.error, data: { traceId } }, verdict: { blocked: true }, findings: [] };
  const { decision } = thrown.why;
  const findings = validationErrorsOf(decision);
  const error = errorOf(decision, findings);
  const verdict = { blocked: true as const, by: decision.blocker?.subject.interceptor };
  return { error: { ...error, data: { ...(error.data as object), traceId } }, verdict, findings };
}

function errorOf({ record, blocker, timeoutMs }: Decision, validationErrors: readonly ValidationError[]): RpcError {
  if (!blocker) return { code: RpcCode.internalError, message: 'The audit log could not record this message' };
  const { interceptor, type } = blocker.subject;
  if (blocker.cause === 'timeout') {
    return {
      code: RpcCode.timeout,
      message: 'Interceptor execution timeout',
      data: { interceptor, timeoutMs, phase: record.crossing.phase },
    };
  }
  if (blocker.outcome === 'violated') {
    return { code: RpcCode.invalidParams, message: 'Interceptor validation failed', data: { validationErrors } };
  }
  return type === 'mutation'
    ? { code: RpcCode.internalError, message: 'Interceptor mutation failed', data: { failedInterceptor: interceptor } }
    : { code: RpcCode.internalError, message: 'Interceptor execution failed', data: { interceptor } };
}

function validationErrorsOf({ record }: Decision): ValidationError[] {
  const denials = record.steps.filter(({ outcome, effect }) => outcome === 'violated' && effect === 'blocked');
  return denials.flatMap(({ subject: { interceptor }, findings, input }) => {
    if (findings.length === 0) return [{ interceptor, severity: 'error', message: 'Validation failed' }];
    const scrubEchoes = createEchoScrubber(input);
    const scrub = (text: string): string => scrubEchoes(text).slice(0, LONGEST_TEXT);
    return findings.slice(0, MOST_FINDINGS).map(({ severity, message, path }) => ({
      interceptor,
      severity,
      message: scrub(message),
      path: path && scrubText(path).slice(0, LONGEST_TEXT),
    }));
  });
}

/** The answer that takes the place of a blocked request's or response's. */
export function blockedAnswer(
  { error, findings }: Block,
  exchange: Exchange,
  context: BoundaryContext,
): { text: string; end: OperationEnd } {
  const wantsTask = member(exchange.params, 'task') !== undefined;
  if (context.options.onBlock !== 'tool-result' || exchange.method !== 'tools/call' || wantsTask) {
    return { text: errorText(exchange.idText, error), end: { code: error.code } };
  }
  const lines = findings.map(
    ({ interceptor, message, path }) => `${interceptor}: ${message}${path ? ` (${path})` : ''}`,
  );
  const text = [`Blocked by policy. ${error.message}.`, ...lines, `Trace id: ${exchange.call.scope.traceId}`].join(
    '\n',
  );
  const result = { resultType: exchange.revision && 'complete', content: [{ type: 'text', text }], isError: true };
  return { text: resultText(exchange.idText, result), end: { errorType: 'tool_error' } };
}
