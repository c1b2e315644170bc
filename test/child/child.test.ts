import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { killAllChildren, startChild } from '../../src/child/child.js';

const { env, execPath } = process;
const STUBBORN = `process.on('SIGTERM', () => {}); setInterval(() => {}, 1000); console.log(process.pid)`;

function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).includes('Z');
  } catch {
    return false;
  }
}

const inShell = (script) => startChild({ command: 'sh', args: ['-c', script, execPath, STUBBORN], env });
const firstNumber = async (child) => Number((await once(child.stdout, 'data'))[0]);

test('a child that leaves on EOF gets no signal', async () => {
  const child = startChild({ command: 'cat', env });
  const output = text(child.stdout);
  child.stdin.write('hello');
  await child.stop();
  expect(await child.exited).toEqual({ code: 0, signal: null });
  expect(await output).toBe('hello');
});

test('stop ends a grandchild behind a shell that ignores EOF and SIGTERM', async () => {
  const child = inShell('"$0" -e "$1"; true');
  const grandchild = await firstNumber(child);
  expect(grandchild).not.toBe(child.pid);
  await child.stop();
  await expect.poll(() => [child.pid, grandchild].filter(isRunning)).toEqual([]);
});

test('a grandchild that keeps the pipe neither holds up the exit nor outlives it', async () => {
  const child = inShell('"$0" -e "$1" & read line; exit 3');
  const grandchild = await firstNumber(child);
  child.stdin.write('\n');
  expect(await child.exited).toEqual({ code: 3, signal: null });
  await expect.poll(() => isRunning(grandchild), { timeout: 10_000 }).toBe(false);
});

test('a slow reader gets all the output before the exit is reported', async () => {
  const child = startChild({ command: 'head', args: ['-c', '150000', '/dev/zero'], env });
  let size = 0;
  child.stdout.on('data', (chunk) => {
    size += chunk.length;
    child.stdout.pause();
    void sleep(300).then(() => child.stdout.resume());
  });
  await child.exited;
  expect(size).toBe(150_000);
});

test('killAllChildren needs no event loop', async () => {
  const child = inShell('"$0" -e "$1"; true');
  const grandchild = await firstNumber(child);
  killAllChildren();
  expect((await child.exited).signal).toBe('SIGKILL');
  await expect.poll(() => isRunning(grandchild)).toBe(false);
});

test.each([
  [{ command: 'no-such-program' }, 'cannot start no-such-program: not found'],
  [{ command: './missing.js' }, 'cannot start ./missing.js: not found'],
  [{ command: 'cat', cwd: '/no/such/folder' }, 'cannot start cat: the folder /no/such/folder does not exist'],
  [{ command: 'cat', args: ['secret\0'] }, 'cannot start cat: ERR_INVALID_ARG_VALUE'],
])('a failed start is an exit with a reason: %j', async (options, error) => {
  const child = startChild({ ...options, env });
  child.stdin.write('dropped');
  expect(await child.exited).toEqual({ code: null, signal: null, error });
  await child.stop();
});

test.each([0o644, 0o755])('a script with no shebang runs with mode %o', async (mode) => {
  const cwd = mkdtempSync(join(tmpdir(), 'child-'));
  writeFileSync(join(cwd, 'echo.mjs'), 'console.log(process.argv[2])', { mode });
  const child = startChild({ command: './echo.mjs', args: ['ran'], env, cwd });
  expect(await text(child.stdout)).toBe('ran\n');
});
