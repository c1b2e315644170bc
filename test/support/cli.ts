// Starts the built CLI as a user would, in a scratch folder. Everything is ended and removed when the test finishes.
import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

export const CLI = resolve('dist/cli/main.js');
/** A stdio server that does what each call's arguments say. */
export const PUPPET = [process.execPath, resolve('test/support/puppet-server.mjs')];

export async function until(condition, ms = 20_000) {
  for (const deadline = Date.now() + ms; ; await new Promise((done) => setTimeout(done, 10))) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`never became true: ${condition}`);
  }
}

/** A folder with `files` in it. */
export function scratch(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'sightline-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text as string);
  return dir;
}

export function startCli(args, { cwd = undefined, env = {} } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  const run = { child, lines: [], stderr: '', exited: new Promise((done) => child.on('close', done)) };
  createInterface({ input: child.stdout }).on('line', (line) => run.lines.push(line));
  child.stderr.on('data', (chunk) => (run.stderr += chunk));
  child.stdin.on('error', () => {});
  onTestFinished(async () => {
    child.kill();
    await run.exited;
  });
  return run;
}

export async function runCli(args, options = {}) {
  const run = startCli(args, options);
  run.child.stdin.end();
  return { code: await run.exited, stdout: run.lines.join('\n'), stderr: run.stderr };
}

export function auditEvents(dir) {
  const segments = existsSync(dir) ? readdirSync(dir, { recursive: true }).map(String).sort() : [];
  return segments
    .filter((name) => name.endsWith('.jsonl'))
    .flatMap((name) => readFileSync(join(dir, name), 'utf8').split('\n').slice(0, -1))
    .map((line) => JSON.parse(line));
}

/**
 * `sightline proxy` with `config` (an object) and `policies` (the source of an array of interceptors, in
 * ./policies.mjs), in front of a command or a URL.
 */
export function startProxy({ config = {}, policies = '', upstream = PUPPET, flags = [], env = {} } = {}) {
  const settings = { interceptors: policies ? [{ module: './policies.mjs' }] : [], ...config };
  const dir = scratch({
    'sightline.yaml': JSON.stringify({ ...settings, audit: { dir: './audit', ...settings.audit } }),
    'policies.mjs': `export default ${policies || '[]'};`,
  });
  const target = typeof upstream === 'string' ? ['--upstream', upstream] : ['--', ...upstream];
  const run = startCli(['proxy', '--config', 'sightline.yaml', ...flags, ...target], { cwd: dir, env });
  const parsed = [];
  const messages = () => {
    while (parsed.length < run.lines.length) parsed.push(JSON.parse(run.lines[parsed.length]));
    return parsed;
  };
  const send = (message) =>
    run.child.stdin.write(
      `${typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message })}\n`,
    );
  const answerTo = (id) => until(() => messages().find((message) => message.id === id && !message.method));
  let lastId = 1000;
  const request = (method, params = undefined, id = ++lastId) => {
    send({ id, method, params });
    return answerTo(id);
  };
  const logs = () =>
    run.stderr
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line));
  return Object.assign(run, {
    dir,
    send,
    messages,
    answerTo,
    request,
    logs,
    call: (name, args = {}) => request('tools/call', { name, arguments: args }),
    url: async () => (await until(() => logs().find(({ msg }) => msg === 'listening'))).url,
    /** The `data` of the audit events of one type, such as `decision`. */
    events: (type) =>
      auditEvents(join(dir, 'audit'))
        .filter((event) => event.type === `sightline.${type}.v1`)
        .map(({ data }) => data),
    /** Ends its input, and gives the exit code. */
    end() {
      run.child.stdin.end();
      return run.exited;
    },
  });
}
