import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { causeOf, connect, run } from './stand-in.js';

const command = fileURLToPath(new URL('scripted-server.mjs', import.meta.url));
const act = (source, name, options?) => run(source, { payload: { act: name } }, options);
const report = async (source) => (await act(source, 'report')).info;

test('a command gets a safe minimum of the environment, and its banner does no harm', async () => {
  const source = await connect({ command, env: { OWN: 'yes' } }, { env: { PATH: '/bin', CLOUD_KEY: 'secret' } });
  expect((await report(source)).env).toMatchObject({ PATH: '/bin', OWN: 'yes' });
  expect((await report(source)).env).not.toHaveProperty('CLOUD_KEY');
});

test('a command that cannot start is a failure that says why', async () => {
  expect((await connect({ command: './missing.js' })).failure).toEqual({
    cause: 'unreachable',
    reason: 'cannot start ./missing.js: not found',
  });
});

test('a crash fails the calls in flight, and the command is started again', async () => {
  const source = await connect({ command });
  const { pid } = await report(source);
  expect(await Promise.all([act(source, 'hang'), act(source, 'exit')].map(causeOf))).toEqual([
    'unreachable',
    'unreachable',
  ]);
  const restarted = await report(source);
  expect(restarted.pid).not.toBe(pid);
  await source.close();
  expect(() => process.kill(restarted.pid, 0)).toThrow('ESRCH');
  expect(await causeOf(act(source, 'report'))).toBe('unreachable');
});

test('an oversized answer fails its own call only', async () => {
  const source = await connect({ command }, { messageSize: 50_000 });
  expect(await Promise.all([act(source, 'flood'), act(source, 'report')].map(causeOf))).toEqual(['bad_result', 'ok']);
});

test('a timeout is passed on as a cancellation', async () => {
  const source = await connect({ command });
  expect(await causeOf(act(source, 'hang', { signal: AbortSignal.timeout(50) }))).toBe('timeout');
  expect((await report(source)).cancelled).toHaveLength(1);
});

test('a command that has frozen is replaced', { timeout: 60_000 }, async () => {
  const source = await connect({ command });
  const { pid } = await report(source);
  const brief = (name) => act(source, name, { signal: AbortSignal.timeout(200) });
  await Promise.allSettled(Array(5).fill('freeze').map(brief));
  expect(source.circuitOpen).toBe(true);
  await expect.poll(async () => (await brief('report')).info.pid, { timeout: 50_000 }).not.toBe(pid);
});
