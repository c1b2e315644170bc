export type {
  AuditEvent,
  AuditFinding,
  AuditPatchOperation,
  AuditPrincipal,
  AuditStep,
  Capture,
  CrossingData,
  DecisionData,
  DecisionEvent,
  DeferredStep,
  EventEnvelope,
  LossData,
  OpenedData,
  PolicyData,
  PolicyEntry,
  PolicyEvent,
  PrunedData,
  RefusalData,
  RefusalEvent,
  Refuser,
  ShadowData,
  ShadowEvent,
  SignedData,
  StreamData,
  StreamEvent,
} from './events.js';
export { type Audit, type AuditOptions, openAudit } from './open-audit.js';
export { readEventBatches, readEvents } from './read-events.js';
export type { EventSource, ReadOptions } from './source.js';
export type { AuditSettings, KafkaSettings } from '../protocol/settings.js';
export { auditEventSchema } from './schema.js';
export type { Head } from './verify/heads.js';
export type { FailureKind, NoteKind, Observation, StreamSummary, Verification } from './verify/report.js';
export { verifyEvents, type VerifyOptions } from './verify/verify-events.js';
