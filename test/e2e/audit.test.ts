import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text as bodyOf } from 'node:stream/consumers';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { openAudit } from '../../src/audit/index.js';
import {
  eventsOf,
  expectValid,
  fileOf,
  keyPair,
  linesOf,
  ofKind,
  scratch,
  segmentsOf,
  writeStream,
} from '../audit/logs.js';
import { crossing, decision, step, subject } from '../audit/records.mjs';
import { runCli, startCli, startProxy, until } from '../support/cli.js';

const audit = (...args) => runCli(['audit', ...args]);
const HOOKS = `[{ events: ['*'], phase: 'request' }]`;

describe("a proxy's log", () => {
  it('says who refused: nobody, an interceptor, the upstream or the tool', async () => {
    const server = createServer(async (request, response) => {
      const { id, params } = JSON.parse((await bodyOf(request)) || '{}');
      if (params?.name === 'forbidden') return void response.writeHead(403).end('Forbidden');
      const result = { content: [], isError: params?.name === 'broken' };
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const proxy = startProxy({
      upstream: `http://127.0.0.1:${server.address().port}/mcp`,
      policies: `[{ name: 'gate', type: 'validation', hooks: ${HOOKS}, handler: ({ payload }) => ({ valid: payload.name !== 'denied' }) }]`,
    });
    for (const name of ['allowed', 'denied', 'forbidden', 'broken']) await proxy.call(name);
    await proxy.end();
    const last = (name) => proxy.events('decision').findLast(({ operation }) => operation.name === name);
    expect(last('allowed')).toMatchObject({ status: 'success', reply: 'ok' });
    expect(last('allowed').refusedBy).toBeUndefined();
    expect(last('denied')).toMatchObject({ phase: 'request', refusedBy: 'interceptor', blockedBy: 'gate' });
    expect(last('forbidden')).toMatchObject({ reply: 'error', httpStatus: 403, refusedBy: 'upstream' });
    expect(last('broken')).toMatchObject({ reply: 'tool_error', refusedBy: 'tool' });
    expectValid(eventsOf(join(proxy.dir, 'audit')));
  });

  it.each(['findings', 'payloads'])('and its debug output hold no address under capture: %s', async (capture) => {
    const marker = 'marker.desk@example.test';
    const proxy = startProxy({
      config: { audit: { capture } },
      env: { SIGHTLINE_LOG_LEVEL: 'debug' },
      policies: `[
        { name: 'quotes', type: 'validation', hooks: ${HOOKS}, handler: () => ({ valid: false, messages: [{ message: 'no ${marker}', path: '/arguments/${marker}' }] }) },
        { name: 'throws', type: 'validation', hooks: ${HOOKS}, failOpen: true, handler() { throw new Error('${marker}'); } },
        { name: 'adds', type: 'mutation', hooks: ${HOOKS}, mode: 'audit', handler: ({ payload }) => ({ modified: true, payload: { ...payload, '${marker}': '${marker}' } }) },
      ]`,
    });
    await proxy.call('echo', { to: marker, [marker]: 1 });
    await proxy.request('resources/read', { uri: `crm://people/${encodeURIComponent(marker)}` });
    await proxy.end();
    const dir = join(proxy.dir, 'audit');
    expect(proxy.events('decision').map(({ steps }) => steps.map(({ outcome }) => outcome))).toEqual([
      ['violated', 'failed'],
      ['violated', 'failed'],
    ]);
    expect(proxy.events('shadow')[0].steps[0].patch).toMatchObject([{ op: 'add', path: '/[EMAIL]' }]);
    expect(linesOf(dir).join() + proxy.stderr).not.toContain('marker.desk');
    expectValid(eventsOf(dir));
  });

  it('has every answered call after SIGKILL, in a folder that other proxies share', async () => {
    const config = { audit: { dir: scratch() } };
    const env = { XDG_CONFIG_HOME: scratch() };
    const [killed, other] = [startProxy({ config, env }), startProxy({ config, env })];
    await Promise.all([killed.call('echo'), killed.call('echo'), other.call('echo')]);
    killed.child.kill('SIGKILL');
    await Promise.all([killed.exited, other.end()]);
    expect(ofKind(eventsOf(config.audit.dir), 'decision')).toHaveLength(6);
    const key = join(env.XDG_CONFIG_HOME, 'sightline', 'audit-signing.pub.pem');
    const { code, stdout } = await audit('verify', '--dir', config.audit.dir, '--key', key);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/note unclean end.*\nOK: .* 2 streams; signed by a trusted key/),
    ]);
  });
});

describe('audit export', () => {
  const [dir, digestKey, traceId] = [scratch(), 'a key for tests', 'c'.repeat(32)];
  const config = fileOf(JSON.stringify({ audit: { dir, digestKey } }), 'sightline.yaml');

  beforeAll(async () => {
    const log = openAudit({ dir, digestKey, service: 'mail' });
    const blocked = step({ subject: subject('gate'), outcome: 'violated', effect: 'blocked' });
    log.decision(decision({ crossing: crossing({ name: 'denied' }), steps: [step(), blocked] }));
    log.decision(decision({ crossing: crossing({ name: 'known', principal: { type: 'user', id: 'ci-bot' } }) }));
    log.decision(
      decision({ crossing: crossing({ name: '=1+1,"x"', traceparent: `00-${traceId}-${'d'.repeat(16)}-01` }) }),
    );
    await log.close();
    await writeStream(1, { dir, service: 'weather' });
  });

  it('prints the stored bytes, once', async () => {
    const lines = linesOf(dir);
    expect(await audit('export', '--config', config)).toEqual({ code: 0, stdout: lines.join('\n'), stderr: '' });
    const variant = lines[2].replace('denied', 'edited');
    const { stdout } = await audit('export', '--file', fileOf([...lines, lines[2], variant]));
    expect(stdout).toBe([...lines, variant].join('\n'));
  });

  it.each([
    [['--interceptor', 'gate', '--effect', 'blocked'], ['denied']],
    [['--interceptor', 'guard', '--effect', 'blocked'], []],
    [['--principal', 'ci-bot'], ['known']],
    [['--trace', traceId], ['=1+1,"x"']],
    [['--service', 'weather', '--since', '1h', '--effect', 'none'], ['get_weather']],
    [['--until', '1h'], []],
  ])('filters by %j', async (flags, names) => {
    const { code, stdout } = await audit('export', '--config', config, ...flags);
    const events = stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    expect([code, events.map(({ data }) => data.operation.name)]).toEqual([0, names]);
  });

  it('prints CSV with a header and quoted, inert cells', async () => {
    const { stdout } = await audit('export', '--dir', dir, '--format', 'csv', '--trace', traceId);
    expect(stdout.split('\n')).toEqual([
      expect.stringMatching(/^time,service,source,sequence,type,trace_id,/),
      expect.stringContaining(`,tools/call,"'=1+1,""x""",request,`),
    ]);
  });

  it('names a damaged line, prints the rest and exits 1', async () => {
    const result = await audit('export', '--file', fileOf(linesOf(dir).toSpliced(2, 0, 'oops')));
    expect(result).toEqual({
      code: 1,
      stdout: linesOf(dir).join('\n'),
      stderr: expect.stringContaining(':3: not JSON'),
    });
  });

  it('ends quietly when its reader leaves', async () => {
    const run = startCli(['audit', 'export', '--dir', (await writeStream(3000)).dir]);
    run.child.stdout.once('data', () => run.child.stdout.destroy());
    expect([await run.exited, run.stderr]).toEqual([0, '']);
  });
});

it('audit tail prints recent events, then new ones', async () => {
  const log = openAudit({ dir: scratch() });
  for (let index = 0; index < 20; index++) log.decision(decision());
  const tail = startCli(['audit', 'tail', '--dir', log.dir]);
  await until(() => tail.lines.length >= 10);
  await log.close();
  await until(() => tail.lines.at(-1).includes('"closed"'));
  tail.child.kill('SIGINT');
  expect(await tail.exited).toBe(0);
  expect(tail.lines.length).toBeLessThan(20);
  expect(tail.lines).toEqual(linesOf(log.dir).slice(-tail.lines.length));
});

describe('audit verify', () => {
  it('says when the signer is unverified, reads standard input, and fails on the wrong key', async () => {
    const { dir } = await writeStream(1);
    const piped = startCli(['audit', 'verify', '--file', '-']);
    piped.child.stdin.end(readFileSync(segmentsOf(dir)[0]));
    expect([await piped.exited, piped.lines.at(-1)]).toEqual([
      0,
      expect.stringContaining('consistent, signer unverified'),
    ]);
    const heads = join(scratch(), 'heads.json');
    const { code, stdout } = await audit(
      'verify',
      '--dir',
      dir,
      '--key',
      fileOf(keyPair().publicPem),
      '--save-heads',
      heads,
    );
    expect([code, stdout, existsSync(heads)]).toEqual([1, expect.stringContaining('FAIL bad signature'), false]);
  });

  it('prints JSON that cannot steer a terminal', async () => {
    const service = 'mail\u202e';
    const { stdout } = await audit('verify', '--json', '--dir', (await writeStream(0, { service })).dir);
    expect(stdout).not.toContain(service);
    expect(JSON.parse(stdout).streams).toMatchObject([{ service }]);
  });

  it('catches a removed stream with saved heads, and keeps those heads', async () => {
    const { dir, source } = await writeStream(1);
    const [removed] = segmentsOf(dir);
    await writeStream(1, { dir });
    const heads = join(scratch(), 'heads.json');
    expect((await audit('verify', '--dir', dir, '--save-heads', heads)).code).toBe(0);
    const saved = readFileSync(heads, 'utf8');
    rmSync(removed);
    const { code, stdout } = await audit('verify', '--dir', dir, '--heads', heads, '--save-heads', heads, '--json');
    expect([code, JSON.parse(stdout).failures]).toMatchObject([1, [{ kind: 'removed_stream', source }]]);
    expect(readFileSync(heads, 'utf8')).toBe(saved);
  });
});

it.each([
  [['export', '--dir', 'no-such-folder'], 'no-such-folder: it does not exist'],
  [['export', '--dir', '.', '--file', 'a'], 'cannot be used with'],
  [['export', '--dir', '.', '--since', 'yesterday'], '--since takes'],
  [['export', '--kafka', '127.0.0.1'], '--kafka must be HOST:PORT'],
  [['verify', '--dir', '.', '--key', 'package.json'], 'not an Ed25519 public key'],
  [['verify', '--dir', '.', '--heads', 'package.json'], 'not a file that --save-heads wrote'],
  [['ship'], 'name the brokers'],
])('audit %j is bad usage', async (args, message) => {
  expect(await audit(...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});
