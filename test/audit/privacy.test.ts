import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { describe, expect, it } from 'vitest';
import { diff } from '../../src/audit/diff.js';
import { encodeMs } from '../../src/audit/encode-step.js';
import { openAudit } from '../../src/audit/index.js';
import { frozenJson } from '../../src/protocol/json.js';
import { eventsOf, expectValid, linesOf, ofKind, scratch } from './logs.js';
import { crossing, decision, policy, step, subject } from './records.mjs';

const MARKER = 'marker.desk@example.test';
const digestKey = 'a key for tests';
const hmac = (text) => createHmac('sha256', digestKey).update(text).digest('hex');

async function logged(options, write) {
  const audit = openAudit({ dir: scratch(), digestKey, ...options });
  write(audit);
  await audit.close();
  const events = eventsOf(audit.dir);
  expect(audit.stats().lost).toBe(0);
  expectValid(events);
  expect(events.map((event) => JSON.stringify(event))).toEqual(linesOf(audit.dir));
  for (const line of linesOf(audit.dir)) expect(Buffer.byteLength(line)).toBeLessThanOrEqual(64 * 1024);
  return { events, text: linesOf(audit.dir).join('\n'), data: ofKind(events, 'decision')[0]?.data };
}

const violation = (message, more = {}) =>
  step({ outcome: 'violated', effect: 'blocked', findings: [{ severity: 'error', message }], ...more });
const mutation = (input, output) =>
  step({ subject: subject('redactor', { type: 'mutation' }), outcome: 'mutated', effect: 'changed', input, output });

/** Puts `text` everywhere that a caller or an interceptor can. */
function writeEverywhere(audit, text) {
  const payload = { name: text, arguments: { to: text, [text]: 1 } };
  const findings = [{ severity: 'error', message: `refused ${text}`, path: `/arguments/${text}` }];
  const vendor = { verdict: text, reference: text, revision: text };
  const steps = [violation('', { findings, vendor, input: payload }), mutation(payload, { arguments: { cc: text } })];
  const caller = { principal: { type: 'user', id: text, claims: { email: text } }, sessionId: text };
  const reply = { kind: 'ok', tools: [text] };
  audit.policy(policy({ when: { principals: [text] }, source: `endpoint: https://pdp.example.test/?u=${text}` }));
  for (const names of [{ name: text }, { method: text }, { method: 'resources/read', name: `mailto:${text}` }]) {
    const at = crossing({ ...names, ...caller, baggage: { tenant: text, other: text } });
    audit.decision(decision({ crossing: at, steps, payload, reply }));
    audit.shadow({ crossing: at, steps });
  }
  audit.refusal({ reason: 'limit', detail: 'limits.depth', method: text, ...caller });
}

describe('capture', () => {
  const payload = { uri: 'file:///plans/merger.txt', note: 'Bluebird', password: 'hunter2' };
  const write = (audit) =>
    audit.decision(
      decision({
        crossing: crossing({ method: 'resources/read', name: payload.uri }),
        payload,
        steps: [
          violation('', {
            input: payload,
            findings: [{ severity: 'error', path: '/note', message: 'no Bluebird here' }],
          }),
          mutation(payload, { ...payload, note: 'Redwing', password: 'hunter3' }),
        ],
      }),
    );

  it.each(['minimal', 'findings', 'payloads'])('%s keeps an address out of every field', async (capture) => {
    for (const marker of [MARKER, encodeURIComponent(MARKER)]) {
      const { text } = await logged({ capture, baggage: ['tenant'] }, (audit) => writeEverywhere(audit, marker));
      expect(text).not.toContain('marker.desk');
      expect(text).not.toMatch(/claims|"other"/);
    }
  });

  it('minimal has no text, path or URI', async () => {
    const { data, text } = await logged({ capture: 'minimal' }, write);
    expect(data.steps.map(({ findings, patch }) => patch ?? findings)).toEqual([
      [{ severity: 'error' }],
      [{ op: 'replace' }, { op: 'replace' }],
    ]);
    expect(text).not.toContain('merger');
  });

  it.each(['subscriptions/listen', 'custom/read'])('treats the name in %s as a URI', async (method) => {
    const name = 'file:///merger.txt';
    const subscribe = (audit) => audit.decision(decision({ crossing: crossing({ method, name }) }));
    expect((await logged({ capture: 'minimal' }, subscribe)).text).not.toContain('merger');
    const { events } = await logged({}, subscribe);
    expect(ofKind(events, 'decision')).toMatchObject([{ subject: method, data: { operation: { name } } }]);
  });

  it('findings has them, less what they echo, and no values', async () => {
    const { data, text } = await logged({}, write);
    expect(data.operation.name).toBe(payload.uri);
    expect(data.steps[0].findings).toEqual([{ severity: 'error', path: '/note', message: 'no [VALUE] here' }]);
    expect(data.steps[1].patch[0]).toEqual({ op: 'replace', path: '/note' });
    expect(text).not.toMatch(/Bluebird|Redwing|hunter/);
  });

  it('payloads adds scrubbed payloads and patch values', async () => {
    const { data } = await logged({ capture: 'payloads' }, write);
    expect(data.payload).toEqual({ ...payload, password: '[SECRET]' });
    expect(data.steps[1].patch.map(({ value }) => value)).toEqual(['Redwing', '[SECRET]']);
  });
});

describe('digests', () => {
  const received = '{"id": 1, "method": "tools/call", "città": "Århus"}';
  const caller = crossing({ principal: { type: 'user', id: 'ci-bot' }, sessionId: 'session-1' });
  const write = (audit) => audit.decision(decision({ crossing: caller, received }));

  it('and pseudonyms are keyed, and cover the bytes as received', async () => {
    const { data } = await logged({}, write);
    expect(data).toMatchObject({
      payloadDigest: hmac(received),
      principal: { type: 'user', id: hmac('ci-bot') },
      sessionId: hmac('session-1'),
    });
  });

  it('are not used for ids under identity: plain', async () => {
    const { data } = await logged({ identity: 'plain' }, write);
    expect(data).toMatchObject({ principal: { id: 'ci-bot' }, sessionId: 'session-1' });
  });
});

describe('bounds', () => {
  it('hold for huge text in every field', async () => {
    for (const text of ['word '.repeat(200_000), '\u0001"😀'.repeat(500)]) {
      const options = { capture: 'payloads', identity: 'plain', baggage: ['tenant'] };
      const { events } = await logged(options, (audit) => writeEverywhere(audit, text));
      expect(ofKind(events, 'decision')).toHaveLength(3);
    }
  });

  it('count what they leave out of long lists', async () => {
    const rows = Array.from({ length: 1000 }, (_, index) => `row${index}`);
    const findings = rows.map((message) => ({ severity: 'warn', message }));
    const steps = [step({ findings }), mutation({ rows }, { rows: rows.map(() => '') })];
    const { data } = await logged({}, (audit) =>
      audit.decision(decision({ steps, reply: { kind: 'ok', tools: rows } })),
    );
    expect(data.steps[0].findings.length + data.steps[0].findingsOmitted).toBe(1000);
    expect(data.steps[1].patch.length + data.steps[1].patchOmitted).toBe(1000);
    expect(data.tools.length + data.toolsOmitted).toBe(1000);
  });

  it('keep the step that blocked when there are too many steps', async () => {
    const steps = [...Array.from({ length: 2000 }, () => step()), violation('no', { subject: subject('last') })];
    const { data, events } = await logged({}, (audit) => {
      audit.policy({ ...policy(), interceptors: steps.map(() => policy().interceptors[0]) });
      audit.decision(decision({ steps, status: 'validation_failed' }));
    });
    expect(data).toMatchObject({ truncated: true, blockedBy: 'last' });
    expect(data.steps[0].interceptor).toBe('last');
    expect(ofKind(events, 'policy')[0].data.truncated).toBe(true);
  });

  it('never cut a secret or an address before it is masked', async () => {
    const token = `ghp_${'R8xQ2mVz7LkP'.repeat(3)}`;
    const { text } = await logged({}, (audit) => {
      for (let length = 60; length < 530; length += 3) {
        const long = `${'~ '.repeat(length).slice(0, length)} ${token} ${MARKER}`;
        audit.decision(decision({ crossing: crossing({ name: long }), steps: [violation(long)] }));
      }
    });
    expect(text).not.toMatch(/ghp_|marker/);
  });

  it('leave valid events whatever the text', async () => {
    const unit = fc.oneof(
      fc.constantFrom('"', '\\', '\n', '\ud83d', '\u2028'),
      fc.string({ unit: 'binary', maxLength: 3 }),
    );
    const texts = fc.sample(fc.string({ unit, maxLength: 200 }), { seed: 5, numRuns: 60 });
    const { text } = await logged({ identity: 'plain' }, (audit) =>
      texts.forEach((one) => writeEverywhere(audit, one)),
    );
    expect(text).not.toMatch(/(?<!\\)(?:\\\\)*\\ud[89a-f]/);
  });
});

it('a patch turns the input into the output', () => {
  const pointer = (path) => path.map((key) => `/${jsonPatch.escapePathComponent(String(key))}`).join('');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(1, 2, 'a', null),
      fc.array(tie('value'), { maxLength: 5 }),
      fc.dictionary(fc.constantFrom('a', 'b', '/', '~', ''), tie('value'), { noNullPrototype: true }),
    ),
  }));
  const property = fc.property(value, value, (from, to) => {
    const input = frozenJson({ value: from });
    const { changes } = diff(input, frozenJson({ value: to }, input), Infinity);
    const patch = changes.map(({ op, path, value }) => ({ op, path: pointer(path), value }));
    expect(jsonPatch.applyPatch(structuredClone(input), structuredClone(patch), true).newDocument).toEqual({
      value: to,
    });
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});

it('times are JSON numbers, to the microsecond', () => {
  const times = [0, 0.0004, 0.005, 0.05, 1, 12.3456, 86_400_000.5, NaN, -1, Infinity];
  expect(times.map((ms) => JSON.parse(encodeMs(ms)))).toEqual([0, 0, 0.005, 0.05, 1, 12.346, 86_400_000.5, 0, 0, 0]);
});
