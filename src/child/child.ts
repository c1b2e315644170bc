import { spawn, spawnSync, type ChildProcessByStdio } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Readable, Writable } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { within } from '../protocol/eventually.js';
import { commandLine } from './command.js';

export interface ChildOptions {
  command: string;
  args?: readonly string[];
  /** The whole environment. */
  env: Readonly<Record<string, string | undefined>>;
  cwd?: string;
}

export interface ChildExit {
  code: number | null;
  signal: string | null;
  /** Why it could not start. Names the command, but not its arguments. */
  error?: string;
}

export interface Child {
  /** A write after the child has gone is dropped without an error. */
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly pid: number | undefined;
  /** Settles once the child has gone and its output has been read. Never rejects. */
  readonly exited: Promise<ChildExit>;
  /** Ends the whole process tree: EOF, then SIGTERM, then SIGKILL. */
  stop(): Promise<void>;
}

const EOF_GRACE_MS = 1500;
const SIGTERM_GRACE_MS = 1000;
const POLL_MS = 25;
const WINDOWS = process.platform === 'win32';

/** The process groups that may still have members. */
const groups = new Set<number>();

/** Starts a child as the leader of its own process group, with our stderr. What it leaves behind ends with it. */
export function startChild(options: ChildOptions): Child {
  let child: ChildProcessByStdio<Writable, Readable, null>;
  try {
    child = spawnLeader(options);
  } catch (error) {
    return failedChild(Promise.resolve(error), options);
  }
  const { pid, stdin, stdout } = child;
  if (pid === undefined) return failedChild(new Promise((resolve) => child.on('error', resolve)), options);

  groups.add(pid);
  for (const emitter of [child, stdin, stdout]) emitter.on('error', () => {});
  const left = new Promise<ChildExit>((resolve) => child.once('exit', (code, signal) => resolve({ code, signal })));
  let sweeping: Promise<void> | undefined;
  const sweep = (): Promise<void> => (sweeping ??= endGroup(pid));
  const exited = left.then(async (exit) => {
    void sweep();
    await drained(stdout);
    return exit;
  });
  const stop = async (): Promise<void> => {
    stdin.end();
    await within(EOF_GRACE_MS, left);
    await sweep();
    await within(400, exited);
    stdout.destroy();
  };
  let stopping: Promise<void> | undefined;
  return { stdin, stdout, pid, exited, stop: () => (stopping ??= stop()) };
}

/** Kills every child's process tree at once. Synchronous, so that it works in an `exit` listener. */
export function killAllChildren(): void {
  for (const pid of groups) signalGroup(pid, 'SIGKILL');
  groups.clear();
}

function spawnLeader({ command, args = [], env, cwd }: ChildOptions): ChildProcessByStdio<Writable, Readable, null> {
  // Only Windows needs cross-spawn, to run `npx` and other .cmd shims.
  const start = WINDOWS ? (createRequire(import.meta.url)('cross-spawn') as typeof spawn) : spawn;
  const [program, argv] = commandLine(command, args, cwd);
  return start(program, argv, { env, cwd, stdio: ['pipe', 'pipe', 'inherit'], detached: !WINDOWS, windowsHide: true });
}

function failedChild(failure: Promise<unknown>, { command, cwd }: ChildOptions): Child {
  const exited = failure.then((error) => {
    const { code = 'unknown error', path = command } = error as NodeJS.ErrnoException;
    const missing = cwd !== undefined && !existsSync(cwd) ? `the folder ${cwd} does not exist` : 'not found';
    const reason = code === 'ENOENT' ? missing : code === 'EACCES' ? 'not executable' : code;
    return { code: null, signal: null, error: `cannot start ${path}: ${reason}` };
  });
  return {
    stdin: new Writable({ write: (_chunk, _encoding, done) => done() }).on('error', () => {}),
    stdout: Readable.from([], { objectMode: false }),
    pid: undefined,
    exited,
    stop: async () => void (await exited),
  };
}

async function endGroup(pid: number): Promise<void> {
  const deadline = performance.now() + SIGTERM_GRACE_MS;
  let alive = signalGroup(pid, 'SIGTERM');
  while (alive && performance.now() < deadline) {
    await sleep(POLL_MS);
    alive = signalGroup(pid, 0);
  }
  if (alive) signalGroup(pid, 'SIGKILL');
  groups.delete(pid);
}

/** Whether the group still had a member. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  if (WINDOWS) {
    spawnSync('taskkill', ['/pid', String(pid), '/T', '/F'], { stdio: 'ignore' });
    return false;
  }
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

/** Waits for the pipe to close or, when a grandchild holds it open, for a reader to have had its chance. */
async function drained(stdout: Readable): Promise<void> {
  const closed = new Promise((resolve) => stdout.once('close', resolve));
  for (let chances = 0; chances < 8 && !stdout.closed;) {
    await within(POLL_MS, closed);
    await nextTurn();
    if (!stdout.isPaused() || stdout.readableLength === 0) chances += 1;
  }
  stdout.destroy();
}
