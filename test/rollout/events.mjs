// Builds audit events with known answers, for the report's tests and benchmark.
import { createHash, randomUUID } from 'node:crypto';

export const START = Date.parse('2026-03-02T09:00:00Z');

const RESULTS = {
  pass: { outcome: 'passed', effect: ['none', 'none'] },
  warn: { outcome: 'violated', effect: ['none', 'none'] },
  deny: { outcome: 'violated', effect: ['blocked', 'would_block'] },
  keep: { outcome: 'unchanged', effect: ['none', 'none'], type: 'mutation' },
  change: { outcome: 'mutated', effect: ['changed', 'would_change'], type: 'mutation' },
  failClosed: { outcome: 'failed', cause: 'timeout', effect: ['blocked', 'would_block'] },
  failOpen: { outcome: 'failed', cause: 'unreachable', effect: ['failed_open', 'none'] },
  shed: { outcome: 'skipped', cause: 'shed', effect: ['none', 'none'] },
  halted: { outcome: 'skipped', cause: 'halted', effect: ['none', 'none'] },
};

const hashes = new Map();
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** One run, in audit mode unless `extra` says otherwise. `result` is a key of `RESULTS`. */
export function step(interceptor, result = 'pass', extra = {}) {
  const { outcome, cause, effect, type = 'validation' } = RESULTS[result];
  const { mode = 'audit' } = extra;
  if (!hashes.has(interceptor)) hashes.set(interceptor, sha256(interceptor).slice(0, 16));
  return {
    interceptor,
    version: '1.0.0',
    configHash: hashes.get(interceptor),
    type,
    mode,
    failOpen: result === 'failOpen',
    outcome,
    cause,
    effect: effect[mode === 'audit' ? 1 : 0],
    spanId: '00f067aa0ba902b7',
    startMs: 0,
    durationMs: outcome === 'skipped' ? 0 : 1,
    findings: [],
    ...extra,
  };
}

const subjectOf = ({ interceptor, version, configHash, type, mode, failOpen }) => ({
  interceptor,
  version,
  configHash,
  type,
  mode,
  failOpen,
});

/**
 * The events of one call: a decision for each phase, each followed by a shadow event if it has audit-mode steps.
 * `response: null` is a call that was never answered.
 */
export function call({
  tool = 'echo',
  method = 'tools/call',
  caller,
  time = START,
  request = [],
  response = [],
  upstreamMs = 10,
  id = randomUUID(),
  service = 'files',
  ...reply
} = {}) {
  const operation = {
    id,
    method,
    name: method === 'tools/call' ? tool : undefined,
    startedAt: new Date(time).toISOString(),
  };
  const envelope = {
    time: operation.startedAt,
    service,
    subject: [method, operation.name].join(' ').trim(),
    traceparent: `00-${id.replaceAll('-', '')}-00f067aa0ba902b7-01`,
  };
  const events = [];
  let clock = 0;
  const cross = (phase, steps, extra) => {
    const direction = phase === 'request' ? 'sending' : 'receiving';
    const crossing = {
      operation,
      event: method,
      phase,
      direction,
      principal: caller && { type: 'user', id: caller },
      policyHash: '5d41402abc4b2a76',
    };
    const startMs = clock;
    const active = steps
      .filter(({ mode }) => mode === 'active')
      .map((each) => ({ ...each, startMs: (clock += each.durationMs) - each.durationMs }));
    const audit = steps.filter(({ mode }) => mode === 'audit').map((each) => ({ ...each, startMs: clock }));
    const blockedBy = active.find(({ effect }) => effect === 'blocked')?.interceptor;
    const status = blockedBy ? 'validation_failed' : 'success';
    const decision = {
      ...crossing,
      status,
      blockedBy,
      startMs,
      durationMs: clock - startMs,
      payloadDigest: id.replaceAll('-', '').repeat(2),
      steps: active,
      deferred: audit.map(subjectOf),
      ...extra,
    };
    events.push({ type: 'sightline.decision.v1', ...envelope, data: decision });
    if (audit.length > 0)
      events.push({ type: 'sightline.shadow.v1', ...envelope, data: { ...crossing, steps: audit } });
    return !blockedBy;
  };
  if (cross('request', request) && response) {
    clock += upstreamMs;
    cross('response', response, { reply: 'ok', upstreamMs, ...reply });
  }
  return events;
}

export function policy(steps, { service = 'files', time = START } = {}) {
  const hooks = [{ events: ['tools/call'], phase: 'request' }];
  const interceptors = steps.map((each) => ({
    ...subjectOf(each),
    enforcePercent: each.enforcePercent,
    timeoutMs: 5000,
    hooks,
  }));
  const data = { policyHash: '5d41402abc4b2a76', reason: 'start', interceptors };
  return { type: 'sightline.policy.v1', time: new Date(time).toISOString(), service, data };
}

export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index)).flat();
}

/** Returns a function that gives each event its place in one hash-chained stream, as a line of JSON. */
export function stream() {
  const source = `urn:uuid:${randomUUID()}`;
  let count = 0;
  let prevhash;
  return (event) => {
    const sequence = String(++count).padStart(20, '0');
    const line = JSON.stringify({ specversion: '1.0', source, id: sequence, sequence, prevhash, ...event });
    prevhash = sha256(line);
    return `${line}\n`;
  };
}

/**
 * A week of seeded traffic with each kind of verdict in it, a call at a time. `names` is how many tools and callers
 * there are; `unanswered` is the share of calls that get no response.
 */
export function* week(calls, { names = 12, unanswered = 0, service = 'files' } = {}) {
  let seed = 7;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const pick = (prefix) => `${prefix}${Math.floor(random() ** 2 * names)}`;
  const taking = (typical) => ({ durationMs: Math.round((typical * 500) / (random() + 0.02) ** 0.6) / 1000 });
  const entries = [
    step('path-guard'),
    step('secret-scanner'),
    step('pii-redactor', 'keep'),
    step('rate-limit', 'pass', { mode: 'active' }),
  ];
  yield [
    policy(entries, { service }),
    ...call({
      service,
      method: 'tools/list',
      tools: [...times(Math.min(names, 200), (n) => `tool_${n}`), 'drop_table'],
    }),
  ];
  for (let index = 0; index < calls; index++) {
    const progress = index / calls;
    const tool = pick('tool_');
    const findings = [{ severity: 'error', path: '/arguments/path', message: `${tool} may not leave its folder` }];
    const patch = [{ op: 'replace', path: `/content/${index % 3}/text` }];
    yield call({
      service,
      tool,
      caller: pick('caller-'),
      time: START + Math.floor(progress * 7 * 86_400_000),
      request: [
        step('rate-limit', 'pass', { mode: 'active', ...taking(0.05) }),
        random() < (progress > 0.6 && progress < 0.7 ? 0.12 : 0.02)
          ? step('path-guard', 'deny', { findings, ...taking(12) })
          : step('path-guard', 'pass', taking(12)),
        step('secret-scanner', 'pass', taking(0.3)),
      ],
      response:
        random() < unanswered
          ? null
          : [
              random() < 0.1
                ? step('pii-redactor', 'change', { patch, ...taking(1) })
                : step('pii-redactor', 'keep', taking(1)),
            ],
    });
  }
}
