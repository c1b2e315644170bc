import { randomUUID } from 'node:crypto';
import type { ChainExecutionResult } from '../chain/execution-result.js';
import type { Phase } from '../protocol/interceptor.js';
import type { Chain, ExecutionContext } from './chain.js';

export interface LlmMessage {
  role: string;
  content: unknown;
}

/** The request payload of `llm/completion`. */
export interface LlmCompletionRequest {
  model: string;
  messages: readonly LlmMessage[];
  maxTokens?: number;
  temperature?: number;
  metadata?: Record<string, unknown>;
}

/** The response payload of `llm/completion`. */
export interface LlmCompletionResponse {
  model: string;
  message: LlmMessage;
  stopReason?: string;
  usage?: { inputTokens: number; outputTokens: number };
  metadata?: Record<string, unknown>;
}

export interface CompletionOptions {
  signal?: AbortSignal;
  context?: ExecutionContext;
}

/** A chain did not let a completion through. */
export class BlockedError extends Error {
  override readonly name = 'BlockedError';

  constructor(readonly result: ChainExecutionResult) {
    const by = result.abortedAt ? ` by ${result.abortedAt.interceptor}` : '';
    super(`The ${result.event} ${result.phase} was stopped${by} (${result.status})`);
  }
}

/** Wraps a completion function in the chain's `llm/completion` hooks. A block rejects with a `BlockedError`. */
export function interceptCompletion<Request extends LlmCompletionRequest, Response extends LlmCompletionResponse>(
  complete: (request: Request, options: CompletionOptions) => Promise<Response>,
  chain: Chain,
): (request: Request, options?: CompletionOptions) => Promise<Response> {
  return async (request, options = {}) => {
    const context = { ...options.context, operation: { id: randomUUID(), ...options.context?.operation } };
    const cross = async <Payload>(phase: Phase, payload: Payload): Promise<Payload> => {
      const result = await chain.execute({ event: 'llm/completion', phase, payload, context, signal: options.signal });
      options.signal?.throwIfAborted();
      if (result.status !== 'success') throw new BlockedError(result);
      const changed = result.results.some(({ effect }) => effect === 'changed');
      return changed ? (structuredClone(result.finalPayload) as Payload) : payload;
    };
    return cross('response', await complete(await cross('request', request), options));
  };
}
