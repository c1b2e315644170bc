// Audit events, format 1. The format is permanent: a release may add members and types, and never changes one.
import type { Cause, DecisionStatus, Effect, Outcome, RefusalReason, ReplyKind } from '../chain/records.js';
import type {
  Direction,
  Hook,
  InterceptorType,
  Mode,
  Operation,
  Phase,
  PriorityHint,
  Severity,
  VendorVerdict,
} from '../protocol/interceptor.js';

export type Capture = 'minimal' | 'findings' | 'payloads';

/** The CloudEvents 1.0 attributes that every event has. */
export interface EventEnvelope<Type extends string = string, Data = unknown> {
  specversion: '1.0';
  type: Type;
  /** `urn:uuid:…`. Names the stream: one process's events. */
  source: string;
  /** The same as `sequence`. */
  id: string;
  /** 1, 2, 3… within the stream, padded to 20 digits. */
  sequence: string;
  /** Hex SHA-256 of the previous event's bytes. Absent on the first. */
  prevhash?: string;
  time: string;
  service: string;
  /** The event and tool, such as `tools/call get_weather`. */
  subject?: string;
  traceparent?: string;
  data: Data;
}

export interface AuditPrincipal {
  type: 'user' | 'service' | 'anonymous';
  /** A pseudonym, unless the stream was opened with `identity: plain`. */
  id?: string;
}

export interface AuditFinding {
  severity: Severity;
  /** `path` and `message` are scrubbed, and absent under `capture: minimal`. */
  path?: string;
  message?: string;
}

/** An RFC 6902 operation. */
export interface AuditPatchOperation {
  op: 'add' | 'remove' | 'replace';
  /** Scrubbed, and absent under `capture: minimal`. */
  path?: string;
  /** Scrubbed, and present only under `capture: payloads`. */
  value?: unknown;
  /** The value was too large to keep. */
  valueOmitted?: true;
}

/** One run of one interceptor. */
export interface AuditStep {
  interceptor: string;
  version?: string;
  configHash: string;
  type: InterceptorType;
  mode: Mode;
  failOpen: boolean;
  outcome: Outcome;
  cause?: Cause;
  effect: Effect;
  severity?: Severity;
  /** Absent for a step that never started. */
  spanId?: string;
  /** From `operation.startedAt`. */
  startMs: number;
  durationMs: number;
  findings: AuditFinding[];
  /** How many more findings there were. */
  findingsOmitted?: number;
  vendor?: VendorVerdict;
  /** Present when `outcome` is `mutated`. */
  patch?: AuditPatchOperation[];
  /** How many more operations there were. */
  patchOmitted?: number;
}

/** An audit-mode interceptor that still owes a step. */
export type DeferredStep = Pick<AuditStep, 'interceptor' | 'version' | 'configHash' | 'type' | 'mode' | 'failOpen'>;

/** Identifies one message. A decision and its shadow event agree on all of it. */
export interface CrossingData {
  operation: Operation;
  event: string;
  phase: Phase;
  direction: Direction;
  principal?: AuditPrincipal;
  sessionId?: string;
  policyHash: string;
  /** The keys that `audit.baggage` lists. */
  baggage?: Record<string, string>;
}

/**
 * `interceptor`: a policy blocked the message. `audit`: a strict log could not record it. `upstream`: the side that was
 * asked answered with an error. `tool`: it answered with `isError: true`.
 */
export type Refuser = 'interceptor' | 'audit' | 'upstream' | 'tool';

export interface DecisionData extends CrossingData {
  status: DecisionStatus;
  /** Absent when nobody refused. */
  refusedBy?: Refuser;
  /** The first interceptor whose effect is `blocked`. */
  blockedBy?: string;
  /** From `operation.startedAt`. */
  startMs: number;
  durationMs: number;
  /** Absent when no reply came. */
  payloadDigest?: string;
  /** The active interceptors, in running order. */
  steps: AuditStep[];
  deferred: DeferredStep[];
  reply?: ReplyKind;
  upstreamMs?: number;
  httpStatus?: number;
  /** The names in a `tools/list` result. */
  tools?: string[];
  toolsOmitted?: number;
  /** Scrubbed, and present only under `capture: payloads`. */
  payload?: unknown;
  payloadOmitted?: true;
  /** Detail was left out to keep the event within its size limit. */
  truncated?: true;
}

/** Settles everything that its decision deferred. */
export interface ShadowData extends CrossingData {
  steps: AuditStep[];
  truncated?: true;
}

export interface RefusalData {
  reason: RefusalReason;
  detail: string;
  /** How many messages this event stands for. */
  count: number;
  /** On a summary of a flood: when the first of its messages was refused. */
  since?: string;
  from?: 'client' | 'server';
  method?: string;
  principal?: AuditPrincipal;
  sessionId?: string;
}

export interface PolicyEntry extends DeferredStep {
  source?: string;
  enforcePercent?: number;
  timeoutMs: number;
  priorityHint?: PriorityHint;
  hooks: readonly Hook[];
  when?: { tools?: readonly string[]; exceptTools?: readonly string[]; principals?: readonly string[] };
  /** It stands in for a source that has not answered, or whose answer cannot be used. */
  standIn?: boolean;
}

export interface PolicyData {
  policyHash: string;
  /** `segment` repeats the policy in force at the head of a new segment. */
  reason: 'start' | 'reload' | 'discovery' | 'segment';
  interceptors: PolicyEntry[];
  truncated?: true;
}

export interface OpenedData {
  kind: 'opened';
  /** Of the writer. */
  version: string;
  capture: Capture;
  identity: 'pseudonym' | 'plain';
  strict: boolean;
}

export interface SignedData {
  kind: 'checkpoint' | 'closed';
  /** The first 16 hex digits of the SHA-256 of the public key's DER. */
  keyId: string;
  /** Base64 of the SubjectPublicKeyInfo DER: the body of a PEM file. */
  publicKey: string;
  /** Base64. Ed25519, over `sightline.v1\n{kind}\n{source}\n{sequence}\n{prevhash}`. */
  signature: string;
}

export interface LossData {
  kind: 'loss';
  /** Events that could not be recorded. They have no sequence numbers. */
  count: number;
  since: string;
  until: string;
  /** A system error code such as `ENOSPC`, or `backlog`. */
  cause: string;
}

export interface PrunedData {
  kind: 'pruned';
  /** The stream that lost its events up to and including `sequence`, whose bytes had `hash`. */
  source: string;
  sequence: string;
  hash: string;
}

export type StreamData = OpenedData | SignedData | LossData | PrunedData;

export type DecisionEvent = EventEnvelope<'sightline.decision.v1', DecisionData>;
export type ShadowEvent = EventEnvelope<'sightline.shadow.v1', ShadowData>;
export type RefusalEvent = EventEnvelope<'sightline.refusal.v1', RefusalData>;
export type PolicyEvent = EventEnvelope<'sightline.policy.v1', PolicyData>;
export type StreamEvent = EventEnvelope<'sightline.stream.v1', StreamData>;
export type AuditEvent = DecisionEvent | ShadowEvent | RefusalEvent | PolicyEvent | StreamEvent;
