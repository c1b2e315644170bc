// Runs the built CLI, and MCP clients against it, for the end-to-end tests of remote interceptors.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { CLI, scratch, startCli, until } from '../support/cli.js';

export const ECHO_SERVER = resolve('test/remote/echo-server.mjs');
export const PATIENCE = { timeout: 25_000, interval: 100 };

/** A temporary folder with these files; an object is written as JSON. Returns a function that gives paths in it. */
export function folderWith(files) {
  const folder = scratch();
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return (name) => join(folder, name);
}

export async function startServe(config, { port = 0, env = {} } = {}) {
  const run = startCli(['serve', '--config', config, '--listen', `127.0.0.1:${port}`], { env });
  const url = await until(() => /"url":"([^"]+)"/.exec(run.stderr)?.[1]);
  return { url, log: () => run.stderr, stop: (signal = 'SIGTERM') => (run.child.kill(signal), run.exited) };
}

/** An SDK client whose server is the proxy, in front of the echo server. */
export async function connectThroughProxy(config, env = {}) {
  const args = [CLI, 'proxy', '--config', config, '--', process.execPath, ECHO_SERVER];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    env: { ...process.env, ...env },
    stderr: 'pipe',
  });
  let log = '';
  transport.stderr.on('data', (chunk) => (log += chunk));
  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close());
  await client.connect(transport).catch(() => Promise.reject(new Error(`the proxy did not start: ${log}`)));
  /** The echoed arguments as text, or the error's code. */
  const call = (name, input = {}) =>
    client.callTool({ name, arguments: input }).then(
      ({ content }) => content[0].text,
      ({ code }) => code,
    );
  return { client, call, log: () => log };
}
