import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { auditEvents, PUPPET, runCli, scratch, startCli, startProxy, until } from '../support/cli.js';
import { startOtlpReceiver } from '../support/otlp.js';

const ADDRESS = 'desk@example.test';
const HOOKS = "hooks: [{ events: ['tools/call'], phase: 'request' }]";
const redacting = { interceptors: [{ builtin: 'pii-redactor' }] };
const raw = (...lines) => ({ lines: lines.map((line) => Buffer.from(line).toString('base64')) });
const seenBy = async (proxy) => JSON.parse(Buffer.from((await proxy.call('seen')).result.content[0].data, 'base64'));

function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // An orphan that nobody has reaped yet has ended all the same.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

describe('traffic', () => {
  test('unknown fields, _meta and large numbers arrive, with and without a mutation beside them', async () => {
    const proxy = startProxy({ config: redacting });
    for (const to of ['nobody', ADDRESS]) {
      const line = `{"jsonrpc":"2.0","id":ID,"extra":1,"result":{"_meta":{"a":1.0},"novel":[],"structuredContent":{"serial":9007199254741007,"to":"${to}"}}}`;
      const { id } = await proxy.call('raw', raw(line));
      expect(proxy.lines.at(-1)).toBe(line.replace('ID', id).replace(ADDRESS, '[EMAIL]'));
    }
  });

  test('progress, an elicitation and the result arrive at once and in order, each through the chain', async () => {
    const proxy = startProxy({ config: redacting });
    const notifications = [1, 2].map((progress) => ({
      method: 'notifications/progress',
      params: { progressToken: 'p', progress, message: ADDRESS },
    }));
    const answered = proxy.call('ask', {
      notifications,
      request: { id: 0, method: 'elicitation/create', params: { message: 'Who?' } },
    });
    await until(() => proxy.messages().length === 3);
    expect(proxy.messages().map(({ method, params }) => params.progress ?? method)).toEqual([
      1,
      2,
      'elicitation/create',
    ]);
    proxy.send({ id: 0, result: { action: 'accept', content: { who: ADDRESS } } });
    await answered;
    expect((await seenBy(proxy)).at(-1)).toContain('"who":"[EMAIL]"');
  });

  test('a malformed line gets -32700, and the session goes on', async () => {
    const proxy = startProxy();
    proxy.send('{not json');
    expect((await proxy.call('echo')).result).toBeDefined();
    expect(proxy.messages()[0]).toMatchObject({ id: null, error: { code: -32700 } });
  });

  test('a carriage return cannot hide a second message from a reader that splits on it', async () => {
    const proxy = startProxy();
    proxy.send(
      '{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":\r{"jsonrpc":"2.0","id":2,"method":"tools/call"}\r}}',
    );
    await proxy.answerTo(1);
    expect(await seenBy(proxy)).toHaveLength(1);
  });

  test('a 50 MB result arrives whole, one over the limit is an error with its id, and a small call then works', async () => {
    const proxy = startProxy({
      config: {
        ...redacting,
        timeout: '60s',
        limits: { messageSize: '51MB' },
        interceptors: [{ builtin: 'pii-redactor', timeout: '60s' }],
      },
    });
    expect((await proxy.call('big', { bytes: 50e6 })).result.content[0].text).toHaveLength(50e6);
    proxy.call('hang').catch(() => {});
    expect((await proxy.call('big', { bytes: 51e6 })).error.message).toContain('limits.messageSize');
    expect((await proxy.call('echo')).result).toBeDefined();
    expect(Math.max(...proxy.events('decision').map((event) => JSON.stringify(event).length))).toBeLessThan(2000);
  }, 90_000);

  test('a request over a limit, and a result nested 10,000 deep, are errors with their ids', async () => {
    const proxy = startProxy({ config: { limits: { messageSize: '64KiB' } } });
    expect((await proxy.call('echo', { text: 'x'.repeat(70_000) })).error.message).toContain('limits.messageSize');
    expect((await proxy.call('deep', { depth: 10_000 })).error.message).toContain('limits.depth');
  });
});

describe('interceptors', () => {
  test('one that hangs, throws or prints follows its policy and leaks nothing', async () => {
    const policies = `[{ name: 'wild', type: 'validation', ${HOOKS}, handler({ payload }) {
      console.log('printed');
      if (payload.name === 'throw') throw new Error('secret-text');
      if (payload.name === 'stray') Promise.reject(new Error('secret-text'));
      return payload.name === 'hang' ? new Promise(() => {}) : { valid: true };
    } }]`;
    const proxy = startProxy({ policies, config: { interceptors: [{ module: './policies.mjs', timeout: '1s' }] } });
    expect((await proxy.call('hang')).error).toMatchObject({
      code: -32000,
      data: { interceptor: 'wild', timeoutMs: 1000, phase: 'request' },
    });
    expect((await proxy.call('throw')).error).toMatchObject({ code: -32603, data: { interceptor: 'wild' } });
    expect((await proxy.call('stray')).result).toBeDefined();
    expect(await proxy.end()).toBe(0);
    expect(proxy.lines).toHaveLength(3);
    expect(proxy.lines.join() + proxy.stderr).not.toContain('secret-text');
    expect(proxy.lines.join()).not.toContain('policies.mjs');
  });

  test('a marker in an argument, a key, a URI, a finding and a thrown error reaches no event, span, metric or log', async () => {
    const otlp = await startOtlpReceiver();
    const hooks = "hooks: [{ events: ['*'], phase: 'request' }], mode: 'audit'";
    const policies = `[
      { name: 'quotes', type: 'validation', ${hooks}, handler: ({ payload }) => ({ valid: false, messages: [{ message: JSON.stringify(payload), path: '/${ADDRESS}' }] }) },
      { name: 'throws', type: 'validation', ${hooks}, handler() { throw new Error('${ADDRESS}'); } },
    ]`;
    const config = { interceptors: [{ module: './policies.mjs' }, { builtin: 'pii-redactor', mode: 'audit' }] };
    const proxy = startProxy({ policies, config, env: { ...otlp.env, SIGHTLINE_LOG_LEVEL: 'debug' } });
    await proxy.call('echo', { to: ADDRESS, [ADDRESS]: { also: ADDRESS } });
    await proxy.request('resources/read', { uri: `mailto:${ADDRESS}` });
    await proxy.request(`custom/${ADDRESS}`, {}, ADDRESS);
    await proxy.call(ADDRESS);
    await proxy.end();
    const events = JSON.stringify(auditEvents(join(proxy.dir, 'audit')));
    expect([events, otlp.text(), proxy.stderr].map((text) => [text.includes('quotes'), text.includes('desk')])).toEqual(
      Array(3).fill([true, false]),
    );
  });

  test('with no config, nothing is changed, and the log says what would have been', async () => {
    const home = scratch();
    const run = startCli(['proxy', '--', ...PUPPET], { env: { XDG_STATE_HOME: home, HOME: home } });
    run.child.stdin.end(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"to":"${ADDRESS}"}}}`,
    );
    expect(await run.exited).toBe(0);
    expect(run.lines[0]).toContain(ADDRESS);
    const steps = auditEvents(home).flatMap(({ data }) => data.steps ?? []);
    expect(steps.find(({ effect }) => effect === 'would_change').patch).toEqual([
      { op: 'replace', path: '/arguments/to' },
    ]);
  });

  test('at shutdown an audit-mode step that never ends is recorded, and the exit is clean', async () => {
    const policies = `[{ name: 'stuck', type: 'validation', ${HOOKS}, handler: () => new Promise(() => setInterval(() => {}, 99)) }]`;
    const proxy = startProxy({
      policies,
      config: { timeout: '1m', interceptors: [{ module: './policies.mjs', mode: 'audit', timeout: '1m' }] },
    });
    await proxy.call('echo');
    proxy.child.kill('SIGTERM');
    expect(await proxy.exited).toBe(0);
    expect(proxy.events('shadow')).toMatchObject([{ steps: [{ outcome: 'skipped', cause: 'shutdown' }] }]);
    expect(proxy.events('stream').at(-1).kind).toBe('closed');
  });
});

describe('the upstream', () => {
  test('that cannot start gives every caller an error, and the proxy exit code 1', async () => {
    const proxy = startProxy({ upstream: ['./no-such-server'] });
    for (const answer of await Promise.all([proxy.request('initialize'), proxy.call('echo')]))
      expect(answer.error.message).toContain('not found');
    expect(await proxy.exited).toBe(1);
  });

  test.each([0, 3])('that exits with %i and calls in flight does the same', async (code) => {
    const proxy = startProxy();
    for (const answer of await Promise.all([proxy.call('hang'), proxy.call('exit', { code })]))
      expect(answer.error.message).toContain(`code ${code}`);
    expect(await proxy.exited).toBe(1);
    expect(proxy.events('decision').flatMap(({ reply }) => reply ?? [])).toEqual(['lost', 'lost']);
  });

  test("gets our environment and its own, but not the config's credentials", async () => {
    const config = { upstream: { command: 'unused', env: { OWN: 'own' } }, audit: { digestKey: '${DIGEST}' } };
    const proxy = startProxy({ config, env: { DIGEST: 'k'.repeat(32), PLAIN: 'plain' } });
    const answers = await Promise.all(['OWN', 'PLAIN', 'DIGEST'].map((name) => proxy.call('env', { name })));
    expect(answers.map(({ result }) => result.content[0].text)).toEqual(['own', 'plain', 'unset']);
  });

  const leavings = {
    EOF: ({ child }) => child.stdin.end(),
    SIGTERM: ({ child }) => child.kill('SIGTERM'),
    SIGINT: ({ child }) => child.kill('SIGINT'),
    'a broken pipe': ({ child, send }) => (child.stdout.destroy(), send('junk')),
  };
  test.each(Object.keys(leavings))(
    'that ignores EOF and SIGTERM, behind a shell, is gone after %s, and so is an interceptor server',
    async (how) => {
      const dir = scratch({
        'stubborn.mjs':
          "process.on('SIGTERM', () => {}); setInterval(() => {}, 99); console.error('pid', process.pid, 'ppid', process.ppid);",
      });
      const shell = ['sh', '-c', `"${process.execPath}" "${join(dir, 'stubborn.mjs')}"; true`];
      const proxy = startProxy({
        upstream: shell,
        config: { interceptors: [{ command: shell[0], args: shell.slice(1) }] },
      });
      const pids = () => [...proxy.stderr.matchAll(/pid (\d+) ppid (\d+)/g)].flatMap(([, ...ids]) => ids.map(Number));
      await until(() => pids().length >= 4);
      leavings[how](proxy);
      expect(await proxy.exited).toBe(0);
      await until(() => !pids().some(isAlive), 2000);
    },
  );
});

describe('a bad config', () => {
  test.each([
    [
      'interceptors:\n  - builtin: pii-redacter',
      'sightline.yaml:2: interceptors[0].builtin: no built-in is named pii-redacter; the nearest is "pii-redactor"',
    ],
    [
      'interceptors:\n  - builtin: pii-redactor\n    config:\n      patterns: [mail]',
      'sightline.yaml:4: interceptors[0].config.patterns[0]',
    ],
    [
      'interceptors:\n  - module: ./two.mjs\n  - builtin: tool-filter\n    hooks: [{ events: [ping], phase: request }]',
      'sightline.yaml:4: interceptors[1].hooks: may only narrow',
    ],
    ['audit:\n  signingKey: ./missing.pem', 'sightline.yaml:2: audit.signingKey'],
    ['audit:\n  dir: ./two.mjs/log', 'sightline.yaml:2: audit.dir'],
    ['interceptors:\n  - module: ./missing.mjs', 'sightline.yaml:2: interceptors[0].module'],
    [
      'interceptors:\n  - module: ./two.mjs\n    name: c',
      'sightline.yaml:3: interceptors[0].name: the source offers only a, b',
    ],
    ['listen: 192.0.2.1:80\nupstream: { command: x }', 'auth: must be set'],
  ])('exits 2 naming the file, line and key (%#)', async (config, message) => {
    const two = `export default ['a', 'b'].map((name) => ({ name, type: 'validation', ${HOOKS}, handler() {} }));`;
    const cwd = scratch({ 'sightline.yaml': config, 'two.mjs': two });
    expect(await runCli(['check', '--config', 'sightline.yaml'], { cwd })).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  test.each([
    [['proxy']],
    [['proxy', '--listen', 'x', '--', 'a']],
    [['proxy', '--config', 'none.yaml', '--', 'a']],
    [['nonsense']],
  ])('%j exits 2', async (args) => {
    expect(await runCli(args)).toMatchObject({ code: 2, stdout: '' });
  });
});

test('check prints the order, where each value came from, and what routing leaves out', async () => {
  const config = `interceptors:
  - { builtin: secret-scanner, mode: audit }
  - { builtin: pii-redactor, priorityHint: 5 }
  - { builtin: pii-redactor, as: early }
routing: { prompts.get: { request: [early] } }`;
  const { code, stdout } = await runCli(['check', '--config', 'c.yaml'], { cwd: scratch({ 'c.yaml': config }) });
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /tools\/call +request +mutate early \(-1000\) > pii-redactor \(5\), then validate secret-scanner \(audit\)/,
  );
  expect(stdout).toMatch(/mode +audit +from config\n +failOpen +false +from default/);
  expect(stdout).toContain('warning: routing leaves secret-scanner out of prompts/get (request)');
});

test("a variable can give a built-in's number, and check warns of a misspelt event", async () => {
  const config = `interceptors:
  - builtin: rate-limiter
    config:
      requests_per_minute: \${RPM}
  - { builtin: audit-logger, hooks: [{ events: [tools/cal], phase: request }] }`;
  const { code, stdout } = await runCli(['check', '--config', 'c.yaml'], {
    cwd: scratch({ 'c.yaml': config }),
    env: { RPM: '60' },
  });
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining('hooks tools/cal, which MCP does not have; the nearest is tools/call'),
  ]);
});

test('a variable can give a number under a key that the user names, and check warns of empty hooks', async () => {
  const config = `interceptors:
  - builtin: tool-policy
    hooks: []
    config:
      rules: [{ effect: deny, arguments: { amount: { greaterThan: '\${MOST}' } } }]`;
  const cwd = scratch({ 'c.yaml': config });
  const { code, stdout } = await runCli(['check', '--config', 'c.yaml'], { cwd, env: { MOST: '100' } });
  expect([code, stdout]).toEqual([0, expect.stringContaining('warning: tool-policy hooks no event, so it never runs')]);
});

test('the proxy ends with its client even when the upstream has stopped reading', async () => {
  const proxy = startProxy({ upstream: [process.execPath, '-e', 'setInterval(() => {}, 99)'] });
  for (let id = 0; id < 8; id++) proxy.send({ id, method: 'ping', params: { text: 'x'.repeat(1e6) } });
  expect(await proxy.end()).toBe(0);
  expect(proxy.messages().filter(({ error }) => error)).toHaveLength(8);
});
