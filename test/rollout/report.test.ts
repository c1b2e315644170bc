import fc from 'fast-check';
import colors from 'picocolors';
import { describe, expect, it } from 'vitest';
import { OperationJoiner } from '../../src/rollout/operations.js';
import { renderReport } from '../../src/rollout/report-text.js';
import { ReportBuilder } from '../../src/rollout/report.js';
import { DEFAULT_THRESHOLDS } from '../../src/rollout/verdict.js';
import { call, policy, START, step, times } from './events.mjs';

function report(events, { since = undefined, ...thresholds } = {}) {
  const builder = new ReportBuilder({ thresholds: { ...DEFAULT_THRESHOLDS, ...thresholds }, since });
  for (const event of events) builder.add(event);
  return builder.finish();
}

const entry = (events, options = {}) => report(events, options).interceptors[0];
const calls = (count, result = 'pass', extra = {}) =>
  times(count, () => call({ request: [step('guard', result, extra)] }));
const withoutShadows = (events) => events.filter(({ type }) => type !== 'sightline.shadow.v1');

describe('the verdict', () => {
  it.each([
    ['ready', 'the interval is under the limit', calls(381), {}],
    ['not_enough_evidence', 'it is one call short of that', calls(380), {}],
    ['not_ready', 'the interval is over the limit', [...calls(3, 'deny'), ...calls(7)], {}],
    ['not_ready', 'failures would become blocks', [...calls(3, 'failClosed'), ...calls(7)], {}],
    ['ready', 'failures would fail open', calls(400, 'failOpen'), {}],
    ['ready', 'violations are only warnings', calls(400, 'warn'), {}],
    ['not_ready', 'p99 is over its limit', [...calls(390), ...calls(10, 'pass', { durationMs: 51 })], { maxP99Ms: 50 }],
    ['ready', 'p99 is at its limit', calls(400, 'pass', { durationMs: 50 }), { maxP99Ms: 50 }],
    ['review_changes', 'it would change a call', [...calls(399, 'keep'), ...calls(1, 'change')], {}],
    ['ready', 'changes are at their limit', [...calls(396, 'keep'), ...calls(4, 'change')], { maxChangeRate: 0.01 }],
    ['not_enough_evidence', 'there are changes but few calls', calls(5, 'change'), {}],
    ['not_enough_evidence', '5% of runs were shed', [...calls(475), ...calls(25, 'shed')], {}],
    ['ready', 'just under 5% were shed', [...calls(476), ...calls(24, 'shed')], {}],
    ['not_enough_evidence', '5% of runs are missing', [...calls(475), ...withoutShadows(calls(25))], {}],
    ['ready', "another's block halted many runs", [...calls(400), ...calls(400, 'halted')], {}],
    ['not_enough_evidence', 'it never ran, whatever the limit', [policy([step('guard')])], { maxBlockRate: 1 }],
  ])('is %s when %s', (verdict, _when, events, thresholds) => {
    expect(report(events, thresholds)).toMatchObject({ verdict, interceptors: [{ verdict }] });
  });

  it('is not_enough_evidence for an empty log, and for one with only enforced interceptors', () => {
    expect(report([])).toMatchObject({ verdict: 'not_enough_evidence', interceptors: [], from: null });
    expect(report(calls(500, 'pass', { mode: 'active' }))).toMatchObject({
      verdict: 'not_enough_evidence',
      interceptors: [{ verdict: null }],
    });
  });

  // The first three figures were found by counting up with SciPy.
  it.each([
    [371, calls(10)],
    [463, [...calls(1, 'deny'), ...calls(99)]],
    [378, [...calls(3, 'deny'), ...calls(497)]],
    [551, [...calls(400), ...calls(50, 'shed')]],
  ])('says that exactly %i more clean calls would settle it', (needed, events) => {
    expect(entry(events).callsNeeded).toBe(needed);
    expect(entry(events).reasons).toContain(`${needed} more clean calls would settle it.`);
    expect(entry([...events, ...calls(needed - 1)]).verdict).toBe('not_enough_evidence');
    expect(entry([...events, ...calls(needed)]).verdict).toBe('ready');
  });

  it('says so when no number of calls could meet the limit', () => {
    expect(entry(calls(10), { maxBlockRate: 0 })).toMatchObject({
      callsNeeded: null,
      reasons: expect.arrayContaining([expect.stringContaining('No number of calls')]),
    });
  });
});

describe('the overall verdict, after a change of config,', () => {
  const [OLD, NEW] = [{ configHash: 'old' }, { configHash: 'new' }];
  const at = (seconds) => START + seconds * 1000;
  const from = (source, events) => events.map((event) => ({ ...event, source }));
  const run = (seconds, count, result, extra) =>
    times(count, () => call({ time: at(seconds), request: [step('guard', result, extra)] }));
  const started = (seconds, extra) => policy([step('guard', 'pass', extra)], { time: at(seconds) });
  const before = from('a', [started(0, OLD), ...run(1, 10, 'deny', OLD)]);
  const after = from('b', [started(10, NEW), ...run(11, 381, 'pass', NEW)]);

  it('leaves out the config that was replaced', () => {
    const result = report([...before, ...after]);
    expect(result).toMatchObject({
      verdict: 'ready',
      interceptors: [{ verdict: 'ready' }, { verdict: 'not_ready', mode: 'retired' }],
    });
    expect(renderReport(result, colors.createColors(false))).toContain('1 of 1 interceptor is ready');
  });

  it('is not ready on the word of a config that was replaced', () => {
    expect(report([...after, policy([], { time: at(20) })]).verdict).toBe('not_enough_evidence');
  });

  it('leaves out a promoted interceptor once another is on trial', () => {
    const promoted = step('redactor', 'change', { mode: 'active' });
    const first = [...times(400, () => call({ request: [step('redactor', 'change')] })), policy([promoted])];
    expect(report(first).verdict).toBe('review_changes');
    expect(report([...first, policy([promoted, step('guard')]), ...calls(381)]).verdict).toBe('ready');
  });

  it('counts a config that another process is running, until that closes or falls silent', () => {
    const repeat = started(12, OLD);
    repeat.data.reason = 'segment';
    const both = [...before, ...from('a', [repeat]), ...after];
    const closed = { type: 'sightline.stream.v1', service: 'files', time: repeat.time, data: { kind: 'closed' } };
    expect(report(both).interceptors.map(({ mode }) => mode)).toEqual(['audit', 'audit']);
    expect(report(both).verdict).toBe('not_ready');
    expect(report([...both, ...from('a', [closed])]).verdict).toBe('ready');
    expect(report([...both, ...from('b', run(200, 1, 'pass', NEW))]).verdict).toBe('ready');
  });
});

describe('counting', () => {
  it('agrees with a direct count of any interleaved traffic', () => {
    const result = fc.constantFrom('pass', 'deny', 'change', 'failClosed', 'failOpen', 'shed', 'halted');
    const traffic = fc.array(fc.record({ request: result, response: fc.option(result), lost: fc.boolean() }), {
      minLength: 1,
    });
    const property = fc.property(traffic, fc.infiniteStream(fc.nat()), (plans, dice) => {
      const queues = plans.map(({ request, response, lost }) => {
        const [decision, shadow, ...rest] = call({
          request: [step('guard', request)],
          response: response && [step('guard', response)],
        });
        return [decision, ...rest, ...(lost ? [] : [shadow])];
      });
      const events = [];
      while (queues.length > 0) {
        const index = dice.next().value % queues.length;
        events.push(queues[index].shift());
        if (queues[index].length === 0) queues.splice(index, 1);
      }
      const count = (...wanted) =>
        plans.filter(({ request, response, lost }) => wanted.includes(response) || (!lost && wanted.includes(request)))
          .length;
      expect(entry(events)).toMatchObject({
        evaluated: count('pass', 'deny', 'change', 'failClosed', 'failOpen'),
        wouldBlock: count('deny', 'failClosed'),
        wouldChange: count('change'),
        failed: count('failClosed', 'failOpen'),
        skipped: count('shed', 'halted'),
        missing: plans.filter(({ lost }) => lost).length,
      });
    });
    fc.assert(property, { seed: 1 });
  });

  it('counts a task once, however often it is polled, and adds up its runs', () => {
    const id = crypto.randomUUID();
    const reply = (kind) => call({ id, response: [step('guard', 'deny')], reply: kind }).slice(1);
    const events = [...call({ id, response: null }), ...reply('interim'), ...reply('ok'), ...reply('ok')];
    expect(entry(events)).toMatchObject({ evaluated: 1, wouldBlock: 1, latencyMs: { p50: 3 } });
  });

  it('does not call a stand-in missing when the real interceptors answered for it', () => {
    const events = calls(1);
    events[0].data.deferred = [{ ...events[0].data.deferred[0], interceptor: 'stand-in', configHash: 'other' }];
    expect(report(events).interceptors).toMatchObject([{ name: 'guard', evaluated: 1, missing: 0 }]);
  });

  it('keeps services, versions and configs apart, and marks those that the policy dropped', () => {
    const events = [
      ...calls(1),
      ...calls(2, 'pass', { version: '2' }),
      ...calls(3, 'pass', { configHash: 'new' }),
      ...call({ service: 'git', request: [step('guard')] }),
      policy([step('guard', 'pass', { configHash: 'new' })]),
    ];
    expect(
      report(events).interceptors.map(({ service, evaluated, mode, promote }) => [service, evaluated, mode, promote]),
    ).toEqual([
      ['files', 3, 'audit', 'mode: active'],
      ['git', 1, 'audit', 'mode: active'],
      ['files', 1, 'retired', null],
      ['files', 2, 'retired', null],
    ]);
  });

  it("gives a canary's two sides their own counts", () => {
    const active = { mode: 'active' };
    const events = [
      policy([step('guard', 'pass', { ...active, enforcePercent: 10 })]),
      ...calls(5, 'deny'),
      ...calls(2, 'deny', active),
      ...calls(3, 'failOpen', active),
      ...calls(4, 'change', active),
    ];
    expect(entry(events)).toMatchObject({
      mode: 'canary',
      promote: 'enforcePercent: 100',
      evaluated: 5,
      wouldBlock: 5,
      active: { evaluated: 9, blocked: 2, failedOpen: 3, changed: 4 },
    });
  });

  it('leaves out whole calls that began before the period, but not their tool listing', () => {
    const events = [
      ...call({ method: 'tools/list', tools: ['echo', 'add'] }),
      ...calls(2),
      ...call({ time: START + 1000, request: [step('guard')] }),
      policy([step('idle')], { service: 'gone' }),
    ];
    expect(report(events, { since: START + 1 }).interceptors).toMatchObject([
      { evaluated: 1, missing: 0, unseenTools: ['add'] },
    ]);
    expect(entry(calls(1)).unseenTools).toBeNull();
  });

  it('warns when the list of tools was cut', () => {
    const { warnings } = report(call({ method: 'tools/list', tools: ['echo'], toolsOmitted: 1 }));
    expect(warnings).toEqual([expect.stringContaining('files lists more tools')]);
  });

  it('warns of events that the log lost', () => {
    const loss = {
      type: 'sightline.stream.v1',
      data: { kind: 'loss', count: 7, until: new Date(START).toISOString() },
    };
    expect(report([loss]).warnings).toEqual([expect.stringContaining('lost 7 events')]);
  });

  it('holds a bounded number of calls that are never answered, and loses none', () => {
    let emitted = 0;
    const joiner = new OperationJoiner(() => emitted++, 100);
    for (const event of times(1000, () => call({ response: null }))) joiner.add(event);
    expect(emitted).toBeGreaterThanOrEqual(900);
    expect(joiner.evicted).toBe(emitted);
    joiner.flush();
    expect(emitted).toBe(1000);
  });
});

describe('breakdowns', () => {
  it('groups by tool, caller, finding and path, each once a call', () => {
    const findings = [
      { severity: 'warn', message: 'an address' },
      { severity: 'warn', message: 'an address' },
    ];
    const patch = [
      { op: 'replace', path: '/content/0/text' },
      { op: 'replace', path: '/content/1/text' },
    ];
    const events = [
      ...call({ tool: 'read', caller: 'ci', response: [step('guard', 'change', { patch, findings })] }),
      ...calls(2, 'keep'),
    ];
    expect(entry(events)).toMatchObject({
      byTool: [
        { name: 'read', evaluated: 1, wouldChange: 1 },
        { name: 'echo', evaluated: 2, wouldChange: 0 },
      ],
      byCaller: [
        { name: 'ci', wouldChange: 1 },
        { name: '(unidentified)', evaluated: 2 },
      ],
      byFinding: [{ severity: 'warn', message: 'an address', operations: 1 }],
      byPath: [{ op: 'replace', path: '/content/*/text', operations: 1 }],
      examples: [{ kind: 'would_change', tool: 'read', patch, traceId: events[0].traceparent.split('-')[1] }],
    });
  });

  it('names a blocked caller who comes after a crowd, and keeps the total', () => {
    const crowd = times(2000, (index) => call({ caller: `caller-${index}`, request: [step('guard')] }));
    const { byCaller } = entry([...crowd, ...call({ caller: 'late', request: [step('guard', 'deny')] })]);
    expect(byCaller[0]).toMatchObject({ name: 'late', wouldBlock: 1, partial: true });
    expect(byCaller.length).toBeLessThan(300);
    expect(byCaller.reduce((sum, { evaluated }) => sum + evaluated, 0)).toBe(2001);
  });

  it('keeps an example of a rare tool among many of a common one', () => {
    const { examples } = entry([...call({ tool: 'rare', request: [step('guard', 'deny')] }), ...calls(50, 'deny')]);
    expect(examples.map(({ tool }) => tool)).toEqual(['rare', 'echo', 'echo']);
  });
});

it('lets no control character from the log reach the terminal', () => {
  const text = 'x\u001b]0;title\u0007\u009b2J\r\u202e';
  const detail = {
    version: text,
    configHash: text,
    findings: [{ severity: text, message: text }],
    patch: [{ op: text, path: text }],
  };
  const events = [
    ...call({ service: text, method: 'tools/list', tools: [`${text}2`] }),
    ...times(2, (index) =>
      call({
        service: text,
        tool: text,
        caller: text + index,
        request: [step(text, 'deny', detail), step(`${text}!`, 'pass', { mode: 'active' })],
      }),
    ),
  ];
  const output = renderReport(report(events), colors.createColors(false));
  expect(output).toContain('x\\u001b]0;title');
  expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
});
