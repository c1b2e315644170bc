// Every span, metric and attribute that Sightline emits. The instruments, the reference page and the dashboards'
// queries are all made from this file.

export const SCOPE = 'mcp-sightline';

/** What a label holds once its set of values is full. */
export const OTHER = '_other';

export const ATTRIBUTES = {
  event: { key: 'sightline.event', about: 'The intercepted event, such as `tools/call`' },
  phase: { key: 'sightline.phase', about: '`request` or `response`' },
  direction: { key: 'sightline.direction', about: '`sending` or `receiving`' },
  status: {
    key: 'sightline.status',
    about: '`success`, `validation_failed`, `mutation_failed`, `timeout`, `cancelled` or `audit_failed`',
  },
  interceptor: { key: 'sightline.interceptor.name', about: "The interceptor's name in the chain" },
  type: { key: 'sightline.interceptor.type', about: '`validation` or `mutation`' },
  version: { key: 'sightline.interceptor.version', about: 'The version that it declares, if any' },
  mode: { key: 'sightline.mode', about: '`active` or `audit`, as in effect for this run' },
  failOpen: { key: 'sightline.fail_open', about: 'Whether its policy lets a message pass when it fails' },
  outcome: { key: 'sightline.outcome', about: '`passed`, `violated`, `unchanged`, `mutated`, `failed` or `skipped`' },
  cause: {
    key: 'sightline.cause',
    about:
      'Of a failure: `timeout`, `error`, `unreachable`, `bad_result` or `circuit_open`. ' +
      'Of a skip: `halted`, `shed`, `cancelled` or `shutdown`',
  },
  effect: {
    key: 'sightline.effect',
    about: '`none`, `changed`, `blocked`, `failed_open`, `would_change` or `would_block`',
  },
  severity: { key: 'sightline.severity', about: "Of a validator's result: `info`, `warn` or `error`" },
  reason: { key: 'sightline.reason', about: 'Why something was refused or dropped, from a fixed set of words' },
  table: { key: 'sightline.table', about: 'The bounded table that forgot an entry' },
  method: { key: 'mcp.method.name', about: 'The JSON-RPC method' },
  tool: { key: 'gen_ai.tool.name', about: 'The tool, for `tools/call`' },
  prompt: { key: 'gen_ai.prompt.name', about: 'The prompt, for `prompts/get`' },
  operation: { key: 'gen_ai.operation.name', about: '`execute_tool`, for `tools/call`' },
  requestId: { key: 'jsonrpc.request.id', about: "The caller's request id" },
  sessionId: {
    key: 'mcp.session.id',
    about: "The first 16 hex digits of the SHA-256 of the session's id, when there is one",
  },
  protocolVersion: { key: 'mcp.protocol.version', about: 'The MCP version, when known' },
  transport: { key: 'network.transport', about: '`pipe` for stdio, `tcp` for HTTP' },
  statusCode: { key: 'rpc.status_code', about: 'The JSON-RPC error code, as a string' },
  errorType: {
    key: 'error.type',
    about: "The JSON-RPC error code, `tool_error`, `cancelled` or `connection_error`; on a step's span, its cause",
  },
} as const;

export type AttributeName = keyof typeof ATTRIBUTES;

/** Each attribute's key, by its short name. */
export const KEY = Object.fromEntries(Object.entries(ATTRIBUTES).map(([name, { key }]) => [name, key])) as {
  readonly [Name in AttributeName]: (typeof ATTRIBUTES)[Name]['key'];
};

const CALL = [
  'method',
  'tool',
  'prompt',
  'operation',
  'requestId',
  'sessionId',
  'protocolVersion',
  'transport',
] as const;
const CROSSING = ['event', 'phase', 'direction'] as const;
const SUBJECT = ['interceptor', 'type', 'version', 'mode', 'failOpen'] as const;

export const SPANS = {
  server: {
    name: '`{method} {tool or prompt}`',
    kind: '`SERVER`',
    about: 'A request, from its arrival to its answer',
    attributes: [...CALL, 'statusCode', 'errorType'],
  },
  client: {
    name: '`{method} {tool or prompt}`',
    kind: '`CLIENT`',
    about: 'The forwarded request. Its id goes upstream',
    attributes: [...CALL, 'statusCode', 'errorType'],
  },
  chain: {
    name: '`chain request`, `chain response`',
    kind: '`INTERNAL`',
    about: 'The time that a message waits in one phase. A phase with no interceptor has none',
    attributes: [...CROSSING, 'status', 'effect', 'errorType'],
  },
  step: {
    name: '`validate {name}`, `mutate {name}`',
    kind: '`INTERNAL`, or `CLIENT` when remote',
    about: 'One run of one interceptor. In audit mode it starts after its chain has ended',
    attributes: [...CROSSING, ...SUBJECT, 'outcome', 'cause', 'effect', 'severity', 'errorType'],
  },
} as const satisfies Record<
  string,
  { name: string; kind: string; about: string; attributes: readonly AttributeName[] }
>;

/** How many values a label may take when a caller or a remote source chooses them. */
export const LABEL_LIMITS = { interceptors: 256, methods: 32, names: 128, errors: 16 } as const;

/** In seconds. */
export const BUCKETS: readonly number[] = [
  0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300,
];

export interface MetricDefinition {
  readonly name: string;
  readonly kind: 'histogram' | 'counter' | 'gauge';
  readonly unit: string;
  readonly attributes: readonly AttributeName[];
  readonly description: string;
}

const OPERATION_LABELS = ['method', 'tool', 'prompt', 'errorType'] as const;

export const METRICS = {
  stepDuration: {
    name: 'sightline.interceptor.duration',
    kind: 'histogram',
    unit: 's',
    attributes: ['interceptor', 'event', 'phase', 'mode'],
    description: "How long one run of an interceptor took, without its siblings' synchronous work",
  },
  invocations: {
    name: 'sightline.interceptor.invocations',
    kind: 'counter',
    unit: '{run}',
    attributes: ['interceptor', 'event', 'phase', 'mode', 'outcome', 'effect', 'cause'],
    description: 'Runs of an interceptor, skipped ones included',
  },
  violations: {
    name: 'sightline.interceptor.violations',
    kind: 'counter',
    unit: '{run}',
    attributes: ['interceptor', 'mode', 'severity'],
    description: 'Runs in which a validator found the message invalid',
  },
  failOpens: {
    name: 'sightline.interceptor.fail_opens',
    kind: 'counter',
    unit: '{run}',
    attributes: ['interceptor', 'cause'],
    description: 'Runs in which an active interceptor failed and its policy let the message pass unchecked',
  },
  circuitOpen: {
    name: 'sightline.interceptor.circuit_open',
    kind: 'gauge',
    unit: '{circuit}',
    attributes: ['interceptor'],
    description: '1 while calls to a remote interceptor fail at once without being tried, else 0',
  },
  shadowQueue: {
    name: 'sightline.interceptor.shadow_queue',
    kind: 'gauge',
    unit: '{run}',
    attributes: ['interceptor'],
    description: 'Audit-mode runs waiting in the background lane',
  },
  chainDuration: {
    name: 'sightline.chain.duration',
    kind: 'histogram',
    unit: 's',
    attributes: ['event', 'phase', 'status'],
    description: 'How long a message waited for its chain',
  },
  serverDuration: {
    name: 'mcp.server.operation.duration',
    kind: 'histogram',
    unit: 's',
    attributes: OPERATION_LABELS,
    description: 'From receiving a request to answering it, both chains included',
  },
  clientDuration: {
    name: 'mcp.client.operation.duration',
    kind: 'histogram',
    unit: 's',
    attributes: OPERATION_LABELS,
    description: 'From forwarding a request to receiving its reply',
  },
  auditEvents: {
    name: 'sightline.audit.events',
    kind: 'counter',
    unit: '{event}',
    attributes: [],
    description: 'Audit events written to the local log',
  },
  auditShipped: {
    name: 'sightline.audit.shipped',
    kind: 'counter',
    unit: '{event}',
    attributes: [],
    description: 'Audit events that Kafka acknowledged',
  },
  auditLost: {
    name: 'sightline.audit.lost',
    kind: 'counter',
    unit: '{event}',
    attributes: [],
    description: 'Audit events that could not be kept',
  },
  auditBacklog: {
    name: 'sightline.audit.backlog',
    kind: 'gauge',
    unit: 'By',
    attributes: [],
    description: 'What is in the local log but not yet in Kafka',
  },
  auditBacklogAge: {
    name: 'sightline.audit.backlog_age',
    kind: 'gauge',
    unit: 's',
    attributes: [],
    description: 'The age of the oldest event that is not yet in Kafka',
  },
  refusals: {
    name: 'sightline.messages.refused',
    kind: 'counter',
    unit: '{message}',
    attributes: ['reason'],
    description: 'Messages refused before any chain ran',
  },
  droppedMessages: {
    name: 'sightline.messages.dropped',
    kind: 'counter',
    unit: '{message}',
    attributes: ['reason'],
    description: 'Messages that had nowhere to go',
  },
  schemaBreaks: {
    name: 'sightline.output_schema.breaks',
    kind: 'counter',
    unit: '{message}',
    attributes: [],
    description: "Tool results that a mutation made break the tool's output schema",
  },
  evictions: {
    name: 'sightline.table.evictions',
    kind: 'counter',
    unit: '{entry}',
    attributes: ['table'],
    description: 'Entries that a full table forgot',
  },
  droppedSpans: {
    name: 'sightline.telemetry.dropped_spans',
    kind: 'counter',
    unit: '{span}',
    attributes: ['reason'],
    description: 'Spans that the command line could not export, for the reason queue_full or export_failed',
  },
  faults: {
    name: 'sightline.telemetry.faults',
    kind: 'counter',
    unit: '{error}',
    attributes: [],
    description: 'Errors thrown while recording a span, metric or log line. They never reach a call',
  },
} as const satisfies Record<string, MetricDefinition>;

export type MetricName<Kind extends MetricDefinition['kind']> = {
  [Name in keyof typeof METRICS]: (typeof METRICS)[Name]['kind'] extends Kind ? Name : never;
}[keyof typeof METRICS];
