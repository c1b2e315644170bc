import { EventType } from './format.js';
import { EFFECTS } from './filter.js';

type Schema = Readonly<Record<string, unknown>>;

const text = { type: 'string' };
const flag = { type: 'boolean' };
const present = { const: true };
const count = { type: 'integer', minimum: 1 };
const ms = { type: 'number', minimum: 0 };
const anything = {};
const matching = (pattern: string): Schema => ({ type: 'string', pattern });
const hex = (digits: number): Schema => matching(`^[0-9a-f]{${digits}}$`);
const oneOf = (...values: readonly string[]): Schema => ({ type: 'string', enum: values });
const listOf = (items: Schema): Schema => ({ type: 'array', items });
const ref = (name: string): Schema => ({ $ref: `#/definitions/${name}` });

/** A name that ends in `?` is optional. Other members are allowed, since a release may add some. */
function object(members: Record<string, Schema>): Schema {
  const names = Object.keys(members);
  return {
    type: 'object',
    required: names.filter((name) => !name.endsWith('?')),
    properties: Object.fromEntries(names.map((name) => [name.replace('?', ''), members[name]])),
  };
}

function when(member: string, values: readonly string[], then: Schema): Schema {
  return { if: object({ [member]: oneOf(...values) }), then };
}

const time = matching('^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?Z$');
const sequence = matching('^[0-9]{20}$');
const source = matching('^urn:uuid:[0-9a-f-]{36}$');
const base64 = matching('^[A-Za-z0-9+/]+={0,2}$');
const phase = oneOf('request', 'response');
const severity = oneOf('info', 'warn', 'error');

const subject = {
  interceptor: text,
  'version?': text,
  configHash: text,
  type: oneOf('validation', 'mutation'),
  mode: oneOf('active', 'audit'),
  failOpen: flag,
};

const caller = { 'principal?': object({ type: text, 'id?': text }), 'sessionId?': text };

const crossing = {
  operation: object({ id: text, method: text, 'name?': text, startedAt: text }),
  event: text,
  phase,
  direction: oneOf('sending', 'receiving'),
  ...caller,
  policyHash: text,
  'baggage?': { type: 'object', additionalProperties: text },
  steps: listOf(ref('step')),
  'truncated?': present,
};

const definitions = {
  step: object({
    ...subject,
    outcome: oneOf('passed', 'violated', 'unchanged', 'mutated', 'failed', 'skipped'),
    'cause?': oneOf(
      ...['timeout', 'error', 'unreachable', 'bad_result', 'circuit_open'],
      ...['halted', 'shed', 'cancelled', 'shutdown'],
    ),
    effect: oneOf(...EFFECTS),
    'severity?': severity,
    'spanId?': hex(16),
    startMs: ms,
    durationMs: ms,
    findings: listOf(object({ severity, 'path?': text, 'message?': text })),
    'findingsOmitted?': count,
    'vendor?': object({ 'verdict?': text, 'reference?': text, 'revision?': text }),
    'patch?': listOf(
      object({ op: oneOf('add', 'remove', 'replace'), 'path?': text, 'value?': anything, 'valueOmitted?': present }),
    ),
    'patchOmitted?': count,
  }),
  decision: object({
    ...crossing,
    status: oneOf('success', 'validation_failed', 'mutation_failed', 'timeout', 'cancelled', 'audit_failed'),
    'refusedBy?': oneOf('interceptor', 'audit', 'upstream', 'tool'),
    'blockedBy?': text,
    startMs: ms,
    durationMs: ms,
    'payloadDigest?': hex(64),
    deferred: listOf(object(subject)),
    'reply?': oneOf('ok', 'tool_error', 'error', 'interim', 'cancelled', 'lost'),
    'upstreamMs?': ms,
    'httpStatus?': { type: 'integer' },
    'tools?': listOf(text),
    'toolsOmitted?': count,
    'payload?': anything,
    'payloadOmitted?': present,
  }),
  shadow: object(crossing),
  refusal: object({
    reason: text,
    detail: text,
    count,
    'since?': time,
    'from?': oneOf('client', 'server'),
    'method?': text,
    ...caller,
  }),
  policy: object({
    policyHash: text,
    reason: oneOf('start', 'reload', 'discovery', 'segment'),
    interceptors: listOf(
      object({
        ...subject,
        'source?': text,
        'enforcePercent?': { type: 'number' },
        timeoutMs: ms,
        'priorityHint?': { anyOf: [{ type: 'number' }, { type: 'object' }] },
        hooks: listOf(object({ events: listOf(text), phase })),
        'when?': object({ 'tools?': listOf(text), 'exceptTools?': listOf(text), 'principals?': listOf(text) }),
        'standIn?': flag,
      }),
    ),
    'truncated?': present,
  }),
  opened: object({
    kind: text,
    version: text,
    capture: oneOf('minimal', 'findings', 'payloads'),
    identity: oneOf('pseudonym', 'plain'),
    strict: flag,
  }),
  signed: object({ kind: text, keyId: hex(16), publicKey: base64, signature: base64 }),
  loss: object({ kind: text, count, since: time, until: time, cause: text }),
  pruned: object({ kind: text, source, sequence, hash: hex(64) }),
  stream: {
    ...object({ kind: text }),
    allOf: [
      when('kind', ['opened'], ref('opened')),
      when('kind', ['checkpoint', 'closed'], ref('signed')),
      when('kind', ['loss'], ref('loss')),
      when('kind', ['pruned'], ref('pruned')),
    ],
  },
};

/** The JSON Schema (draft 7) of one audit event in format 1. */
export const auditEventSchema: Schema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'Sightline audit event, format 1',
  ...object({
    specversion: { const: '1.0' },
    type: matching('^sightline\\.[a-z_]+\\.v[0-9]+$'),
    source,
    id: sequence,
    sequence,
    'prevhash?': hex(64),
    time,
    service: text,
    'subject?': text,
    'traceparent?': matching('^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$'),
    data: { type: 'object' },
  }),
  allOf: [
    { if: object({ sequence: { const: '00000000000000000001' } }), else: object({ prevhash: text }) },
    ...Object.entries(EventType).map(([name, type]) => when('type', [type], object({ data: ref(name) }))),
  ],
  definitions,
};
