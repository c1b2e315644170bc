import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { CLI, runCli, scratch, startProxy } from '../support/cli.js';

const FIXTURE = resolve('test/fixtures/data/recording-v1.jsonl');
const NOTHING = {
  newlyBlocked: 0,
  newlyAllowed: 0,
  changedDifferently: 0,
  wouldBlock: 0,
  wouldChange: 0,
  failedOpen: 0,
};
const denying = (tool, extra = {}) => ({ builtin: 'tool-policy', config: { deny: [tool] }, ...extra });
const redactor = { builtin: 'pii-redactor' };
const rpc = (...messages) => messages.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join('');
const toolCall = (name, args = {}) => ({ id: 1, method: 'tools/call', params: { name, arguments: args } });

/** Replays the format 1 fixture, or `input`. */
async function replay(interceptors, { input = undefined, flags = ['--json'], files = {}, config = {} } = {}) {
  const cwd = scratch({
    'new.yaml': JSON.stringify({ interceptors, audit: { dir: './audit' }, ...config }),
    'in.jsonl': input ?? '',
    ...files,
  });
  const run = await runCli(['replay', input === undefined ? FIXTURE : 'in.jsonl', '--config', 'new.yaml', ...flags], {
    cwd,
  });
  expect(existsSync(join(cwd, 'audit'))).toBe(false);
  return run.code === 0 && flags.includes('--json') ? JSON.parse(run.stdout) : run;
}

it('finds no difference when live traffic meets the config that it was recorded under', async () => {
  const config = { exposeInterceptors: true, interceptors: [redactor, denying('delete')] };
  const proxy = startProxy({ config, flags: ['--record', 'traffic.jsonl'] });
  await proxy.request('initialize', { protocolVersion: '2025-11-25' });
  await Promise.all([
    proxy.call('echo', { to: 'desk@example.test' }),
    proxy.call('delete'),
    proxy.call('sleep', { ms: 20, say: 'desk@example.test' }),
  ]);
  const asking = proxy.call('ask', { request: { id: 'q', method: 'roots/list' } });
  await expect.poll(() => proxy.messages().some(({ id }) => id === 'q'), { timeout: 20_000 }).toBe(true);
  proxy.send({ id: 'q', result: { roots: [] } });
  await asking;
  await proxy.end();
  const events = proxy.events('decision').length;

  const { stdout } = await runCli(['replay', 'traffic.jsonl', '--config', 'sightline.yaml', '--json'], {
    cwd: proxy.dir,
  });
  expect(JSON.parse(stdout)).toMatchObject({ messages: 11, notCompared: 0, counts: NOTHING, warnings: [] });
  expect(proxy.events('decision')).toHaveLength(events);
});

it('lists what is newly blocked, newly allowed and changed differently, without raw values', async () => {
  const result = await replay([denying('write')]);
  expect(result).toMatchObject({
    messages: 6,
    notCompared: 1,
    newlyBlocked: [
      { line: 7, name: 'write', interceptors: ['tool-policy'], reasons: [expect.stringContaining('not allowed')] },
    ],
    newlyAllowed: [{ line: 2, name: 'delete', interceptors: ['tool-policy'] }],
    changedDifferently: [
      { line: 5, kind: 'response', name: 'read', patch: [{ op: 'replace', path: '/result/content/0/text' }] },
    ],
    warnings: [expect.stringContaining('left out 4 messages')],
  });
  expect(JSON.stringify(result)).not.toContain('desk@');
});

it('shows what audit-mode entries would do, apart from real differences', async () => {
  const trials = [
    denying('read', { as: 'trial', mode: 'audit' }),
    { ...redactor, as: 'shadow', mode: 'audit', priorityHint: -5000 },
  ];
  expect(await replay([redactor, denying('delete'), ...trials])).toMatchObject({
    counts: { ...NOTHING, wouldBlock: 2, wouldChange: 1 },
    wouldBlock: [{ line: 1, interceptors: ['trial'] }, { line: 11 }],
    wouldChange: [{ line: 5, interceptors: ['shadow'], patch: [{ path: '/content/0/text' }] }],
  });
});

it('uses the recorded clock and caller', async () => {
  const limiter = (per) => ({
    builtin: 'rate-limiter',
    config: { requests_per_minute: 1, per },
    when: { exceptTools: ['delete'] },
  });
  const [everyone, each] = await Promise.all([replay([limiter('global')]), replay([limiter('principal')])]);
  expect(everyone.newlyBlocked).toMatchObject([{ line: 7 }]);
  expect(each.newlyBlocked).toEqual([]);
});

it('calls a remote interceptor only with --remote, and does not take its silence for consent', async () => {
  const files = {
    'remote.yaml': JSON.stringify({
      interceptors: [{ builtin: 'tool-policy', config: { deny: ['delete', 'write'] } }],
    }),
  };
  const entries = [
    { command: process.execPath, args: [CLI, 'serve', '--config', 'remote.yaml'], timeout: '20s' },
    redactor,
  ];
  const config = { timeout: '25s', routing: { 'tools.call': { request: ['tool-policy'] } } };
  const [local, remote] = await Promise.all([
    replay(entries, { files, config }),
    replay(entries, { files, config, flags: ['--json', '--remote'] }),
  ]);
  expect(local).toMatchObject({
    counts: NOTHING,
    notCompared: 1,
    warnings: expect.arrayContaining([expect.stringContaining('--remote')]),
  });
  expect(remote).toMatchObject({ counts: { ...NOTHING, newlyBlocked: 1 }, newlyBlocked: [{ name: 'write' }] });
});

it("takes hand-written messages that share an id, and keeps their text and a module's logging off the terminal", async () => {
  const input = rpc(toolCall('read'), toolCall('\u001b[2Jdelete'), toolCall('read'), {
    id: 1,
    result: { content: [{ type: 'text', text: 'desk@example.test' }] },
  });
  const files = {
    'noisy.mjs': `export default { name: 'noisy', type: 'validation', hooks: [{ events: ['*'], phase: 'request' }], handler: () => (console.log('noise'), { valid: true }) };`,
  };
  const { stdout } = await replay([redactor, denying('*delete'), { module: './noisy.mjs' }], {
    input,
    files,
    flags: ['--values'],
  });
  expect(stdout).toContain('Replayed 4 messages: 1 newly blocked, 0 newly allowed, 1 changed differently');
  expect(stdout).toContain('line 2: tools/call \\u001b[2Jdelete request, by tool-policy');
  expect(stdout).toContain('replace /result/content/0/text → "[EMAIL]"');
  expect(stdout).not.toContain('noise');
});

it.each([
  ['an empty file', '', /no message to replay/],
  ['a lone response', rpc({ id: 1, result: {} }), /in\.jsonl:1: a response needs a request/],
  ['a call without an id', rpc({ method: 'tools/call', params: { name: 'read' } }), /in\.jsonl:1: .*needs an "id"/],
  ['bare params', `${rpc(toolCall('read'))}{"name":"read"}`, /in\.jsonl:2: not a JSON-RPC 2\.0 message/],
])('exits 2 on %s', async (_what, input, message) => {
  expect(await replay([], { input })).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});

it('replays HTTP traffic for the callers that sent it, and keeps their tokens out of the recording', async () => {
  const bearer = ['ci', 'ops'].map((principal) => ({ principal, token: `${principal}-0123456789abcdef` }));
  const proxy = startProxy({
    config: { auth: { bearer } },
    flags: ['--listen', '127.0.0.1:0', '--record', 'traffic.jsonl'],
  });
  const url = await proxy.url();
  for (const { token } of bearer) {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    const opened = await fetch(url, {
      method: 'POST',
      headers,
      body: rpc({ id: 1, method: 'initialize', params: { protocolVersion: '2025-11-25' } }),
    });
    await opened.text();
    const inSession = { ...headers, 'mcp-session-id': opened.headers.get('mcp-session-id') };
    expect(
      await (await fetch(url, { method: 'POST', headers: inSession, body: rpc(toolCall('echo')) })).text(),
    ).toContain('"result"');
  }
  const input = readFileSync(join(proxy.dir, 'traffic.jsonl'), 'utf8');
  expect(input).not.toContain('0123456789abcdef');
  const result = await replay([denying('echo', { when: { principals: ['ops'] } })], { input });
  expect(result).toMatchObject({
    messages: 8,
    notCompared: 1,
    counts: { ...NOTHING, newlyBlocked: 1 },
    newlyBlocked: [{ line: 13 }],
  });
});
