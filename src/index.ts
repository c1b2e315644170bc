export type {
  ChainEntry,
  EntryPolicy,
  InterceptorOverrides,
  LocalEntry,
  PolicyOptions,
  Routing,
  ShadowLimits,
  SourceEntry,
} from './chain/entry.js';
export type { ChainExecutionResult, InterceptorRunResult } from './chain/execution-result.js';
export type { AuditSink, Cause, DecisionStatus, Effect, Outcome, Selector } from './chain/records.js';
export { createChain } from './library/chain.js';
export type { Chain, ChainExecutionParams, ChainOptions, ExecutionContext } from './library/chain.js';
export { BlockedError, interceptCompletion } from './library/completion.js';
export type {
  CompletionOptions,
  LlmCompletionRequest,
  LlmCompletionResponse,
  LlmMessage,
} from './library/completion.js';
export { interceptTransport } from './library/transport.js';
export type { InterceptTransportOptions, McpTransport } from './library/transport.js';
export { ConfigError } from './protocol/errors.js';
export { defineMutator, defineValidator } from './protocol/interceptor.js';
export type {
  Direction,
  Handler,
  HandlerOptions,
  Hook,
  Interceptor,
  InterceptorConfig,
  InterceptorDescriptor,
  InterceptorExtras,
  InterceptorType,
  Invocation,
  InvocationContext,
  Mode,
  MutationResult,
  Mutator,
  Operation,
  Phase,
  Principal,
  PriorityHint,
  Severity,
  TraceCarrier,
  ValidationMessage,
  ValidationResult,
  Validator,
  VendorVerdict,
} from './protocol/interceptor.js';
export type { Logger } from './protocol/logger.js';
export type { InterceptorSource } from './protocol/source.js';
