import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { call, step, stream, times } from '../rollout/events.mjs';
import { runCli, scratch, startProxy } from '../support/cli.js';
import { startOtlpReceiver } from '../support/otlp.js';

const cleanLog = (count) => times(count, () => call({ request: [step('guard')] })).map(stream());

it('agrees with the metrics and the audit log on traffic with known answers', async () => {
  const otlp = await startOtlpReceiver();
  onTestFinished(otlp.close);
  const policies = `[
    { name: 'trial', type: 'validation', mode: 'audit', handler: ({ payload }) => ({ valid: payload.arguments.n >= 3 }) },
    { name: 'shadow', type: 'mutation', mode: 'audit',
      handler: ({ payload }) => ({ modified: payload.arguments.n % 5 === 0, payload: { ...payload, arguments: { n: -1 } } }) },
    { name: 'flaky', type: 'validation', failOpen: true,
      handler: ({ payload }) => payload.arguments.n > 5 ? Promise.reject(new Error('down')) : { valid: true } },
  ].map((each) => ({ ...each, hooks: [{ events: ['tools/call'], phase: 'request' }] }))`;
  const proxy = startProxy({ policies, env: otlp.env });
  await proxy.request('tools/list', { reply: { tools: [{ name: 'echo' }, { name: 'unused' }] } });
  for (let n = 0; n < 10; n++) expect((await proxy.call('echo', { n })).result.content[0].text).toBe(`{"n":${n}}`);
  expect(await proxy.end()).toBe(0);

  const { stdout } = await runCli(['report', '--json', '--config', 'sightline.yaml'], { cwd: proxy.dir });
  const { trial, shadow, flaky } = Object.fromEntries(
    JSON.parse(stdout).interceptors.map((entry) => [entry.name, entry]),
  );
  const steps = [...proxy.events('decision'), ...proxy.events('shadow')].flatMap((data) => data.steps);
  for (const [name, effect, reported, known] of [
    ['trial', 'would_block', trial.wouldBlock, 3],
    ['trial', 'none', trial.evaluated - trial.wouldBlock, 7],
    ['shadow', 'would_change', shadow.wouldChange, 2],
    ['flaky', 'failed_open', flaky.active.failedOpen, 4],
  ]) {
    const logged = steps.filter((each) => each.interceptor === name && each.effect === effect).length;
    const metered = otlp.total('sightline.interceptor.invocations', {
      'sightline.interceptor.name': name,
      'sightline.effect': effect,
    });
    expect({ name, reported, logged, metered }).toEqual({ name, reported: known, logged: known, metered: known });
  }
  expect(trial).toMatchObject({
    verdict: 'not_ready',
    blockRate: { low: expect.closeTo(0.107791, 6), high: expect.closeTo(0.603222, 6) },
    unseenTools: ['unused'],
    promote: 'mode: active',
  });
  expect(shadow.byPath).toEqual([{ op: 'replace', path: '/arguments/n', operations: 2 }]);
  expect(otlp.spans.map(({ traceId }) => traceId)).toEqual(
    expect.arrayContaining(trial.examples.map(({ traceId }) => traceId)),
  );
});

it('counts a repeated event once, and says when a line was unreadable', async () => {
  const lines = cleanLog(10);
  const cwd = scratch({ 'log.jsonl': [...lines, 'not an event\n', ...lines].join('') });
  const { stdout } = await runCli(['report', '--json', '--file', 'log.jsonl'], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({
    interceptors: [{ evaluated: 10 }],
    warnings: [expect.stringContaining('1 line')],
  });
});

it.each([
  [0, 'all are ready', 381, []],
  [1, 'one is not', 380, []],
  [0, 'the limit is a wider percentage', 10, ['--max-block-rate', '30%']],
  [1, 'the limit is a narrower fraction', 381, ['--max-block-rate', '0.005']],
  [1, 'the calls are older than --since', 381, ['--since', '1h']],
  [1, 'the log is empty', 0, []],
])('exits %i from --check when %s', async (code, _when, calls, flags) => {
  const cwd = scratch({ 'log.jsonl': cleanLog(calls).join('') });
  const run = await runCli(['report', '--check', '--file', 'log.jsonl', ...flags], { cwd });
  expect(run).toMatchObject({
    code,
    stderr: '',
    stdout: expect.stringMatching(code === 0 ? /READY/ : /not enough evidence/i),
  });
});

it.each([
  ['--max-block-rate', '1'],
  ['--max-change-rate', '101%'],
  ['--max-p99', 'fast'],
  ['--since', 'lately'],
  ['--html', 'log.jsonl'],
])('exits 2 on %s %s, and leaves the log as it was', async (flag, value) => {
  const log = cleanLog(1).join('');
  const cwd = scratch({ 'log.jsonl': log });
  expect(await runCli(['report', '--file', 'log.jsonl', flag, value], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(flag),
  });
  expect(readFileSync(join(cwd, 'log.jsonl'), 'utf8')).toBe(log);
});

it('counts a call once when its result comes later as a task, and is fetched twice', async () => {
  const policies = `[{ name: 'trial', type: 'validation', mode: 'audit', handler: ({ phase }) => ({ valid: phase === 'request' }),
    hooks: ['request', 'response'].map((phase) => ({ events: ['tools/call'], phase })) }]`;
  const proxy = startProxy({ policies });
  await proxy.call('result', { result: { task: { taskId: 't1', status: 'working' } } });
  for (let fetches = 0; fetches < 2; fetches++)
    await proxy.request('tasks/result', { taskId: 't1', reply: { content: [] } });
  await proxy.end();
  const { stdout } = await runCli(['report', '--json', '--dir', 'audit'], { cwd: proxy.dir });
  expect(JSON.parse(stdout).interceptors).toMatchObject([
    { evaluated: 1, wouldBlock: 1, runs: { finished: 3 }, byTool: [{ name: 'result' }] },
  ]);
});
