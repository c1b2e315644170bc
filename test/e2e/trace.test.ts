import { expect, it } from 'vitest';
import { runCli, scratch, startProxy } from '../support/cli.js';

it('blames a busy validator in any position among idle ones, and finds a call by its trace id', async () => {
  const policies = `['a', 'b', 'c'].map((name) => ({
    name, type: 'validation', hooks: [{ events: ['tools/call'], phase: 'request' }],
    async handler({ payload }) {
      for (const end = performance.now() + 200; payload.name === name && performance.now() < end; );
      return { valid: true };
    },
  }))`;
  const proxy = startProxy({ policies });
  const traceparent = (name) => `00-${name.repeat(32)}-00f067aa0ba902b7-01`;
  for (const name of ['a', 'b', 'c'])
    await proxy.request('tools/call', { name, arguments: {}, _meta: { traceparent: traceparent(name) } });
  await proxy.end();

  const trace = (...args) => runCli(['trace', '--dir', 'audit', ...args], { cwd: proxy.dir });
  const [slowest, byPrefix, byTraceparent, unknown] = await Promise.all([
    trace('--slowest', '3'),
    trace('BBBBBB'),
    trace(traceparent('b')),
    trace('dddddd'),
  ]);
  const blamed = [...slowest.stdout.matchAll(/^tools\/call (\w)[^]*?Slowest interceptor: (\w)/gm)].map((match) =>
    match.slice(1).join(),
  );
  expect(blamed.sort()).toEqual(['a,a', 'b,b', 'c,c']);
  expect(byPrefix.stdout.match(/^tools\/call \w/gm)).toEqual(['tools/call b']);
  expect(byTraceparent.stdout).toBe(byPrefix.stdout);
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('no call with trace id dddddd') });
});

it.each([[['not-hex']], [['--slowest', '0']]])('exits 2 on %j', async (args) => {
  expect(await runCli(['trace', '--dir', scratch(), ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/trace id|--slowest/),
  });
});
