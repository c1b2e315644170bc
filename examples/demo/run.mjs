// Takes a policy from audit mode to enforcement, with a real MCP client and the real filesystem server.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { readEvents } from 'mcp-sightline/audit';
import picocolors from 'picocolors';
import { createWorkspace } from './workspace.mjs';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const SERVER = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const ROUTINE_CALLS = 600;
/** Has the shape of a GitHub token, and opens nothing. */
const TOKEN = `ghp_${randomBytes(18).toString('hex')}`;

const coloured = process.stdout.isTTY && picocolors.isColorSupported;
const { bold, dim } = picocolors.createColors(Boolean(coloured));
const { folder, files, config, audit } = createWorkspace();
const page = join(folder, 'report.html');
const client = new Client({ name: 'sightline-demo', version: '1.0.0' });

const read = (name) => client.callTool({ name: 'read_text_file', arguments: { path: join(files, name) } });
const write = (name, content) =>
  client.callTool({ name: 'write_file', arguments: { path: join(files, name), content } });
const list = () => client.callTool({ name: 'list_directory', arguments: { path: files } });
const heading = (text) => console.log(`\n${bold(text)}\n`);

async function sightline(...args) {
  console.log(dim(`$ sightline ${args.join(' ')}\n`));
  const env = { ...process.env, FORCE_COLOR: coloured ? '1' : '0' };
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, ...args, '--dir', audit], { cwd: folder, env });
  process.stdout.write(stdout);
}

/** Waits until the audit log has an event that `matches`. */
async function logged(what, matches) {
  for (const deadline = Date.now() + 20_000; Date.now() < deadline; await setTimeout(100)) {
    for await (const event of readEvents({ dir: audit })) if (matches(event)) return event;
  }
  throw new Error(`the audit log does not show ${what}`);
}

/** Prints the first step in the audit log that had this effect. */
async function showLogged(label, effect) {
  const hasEffect = (step) => step.effect === effect;
  const event = await logged(`a step with the effect ${effect}`, ({ data }) => data.steps?.some(hasEffect));
  const { interceptor, cause, patch = [], findings } = event.data.steps.find(hasEffect);
  const detail =
    cause ?? [...patch.map(({ op, path }) => `${op} ${path}`), ...findings.map(({ message }) => message)].join(', ');
  console.log(`${bold(label.padEnd(16))} ${interceptor} on ${event.subject}: ${detail}`);
}

async function audited() {
  heading('1. Audit: an agent works through the proxy, with two interceptors enforced and three on trial');
  await client.listTools();
  const customer = await read('customer.txt');
  const hosts = await read('hosts.txt');
  for (let index = 0; index < ROUTINE_CALLS; index++) {
    if (index % 12 === 11) await write('notes.md', `Note ${index}`);
    else await (index % 3 === 0 ? list() : read('roadmap.md'));
  }
  await write('links.md', 'See https://example.test/changelog');
  await write('deploy.env', `GITHUB_TOKEN=${TOKEN}`);

  console.log('Read back from the audit log:\n');
  await showLogged('Redacted', 'changed');
  console.log(dim(`${''.padEnd(16)} the agent got: ${customer.content[0].text.trim()}`));
  await showLogged('Shadow mutation', 'would_change');
  console.log(dim(`${''.padEnd(16)} the agent still got: ${hosts.content[0].text.trim()}`));
  await showLogged('Failed open', 'failed_open');
  const leak = await logged('the token', ({ data }) =>
    data.steps?.some(({ interceptor, effect }) => interceptor === 'secret-scanner' && effect === 'would_block'),
  );
  console.log(`${bold('Would block'.padEnd(16))} secret-scanner on ${leak.subject}`);
  console.log(dim(`${''.padEnd(16)} ${fateOf('deploy.env')}`));
}

async function promoted() {
  heading('4. Promote: secret-scanner is ready, so change its line in the config. The proxy keeps running');
  writeFileSync(config, readFileSync(config, 'utf8').replace(/(secret-scanner\s+mode:) audit/, '$1 active'));
  const { data } = await logged(
    'the reload',
    ({ type, data }) => type === 'sightline.policy.v1' && data.reason === 'reload',
  );
  console.log(`Reloaded: ${data.interceptors.map(({ interceptor, mode }) => `${interceptor} (${mode})`).join(', ')}`);
}

async function blocked() {
  heading('5. Enforce: the same session tries to write the token again');
  const refusal = await write('release.env', `GITHUB_TOKEN=${TOKEN}`).catch((error) => error);
  await showLogged('Blocked', 'blocked');
  console.log(dim(`${''.padEnd(16)} the agent got: ${refusal.message}`));
  console.log(dim(`${''.padEnd(16)} ${fateOf('release.env')}`));
}

function fateOf(name) {
  return `${name} was ${existsSync(join(files, name)) ? 'written' : 'never written'}`;
}

const transport = new StdioClientTransport({
  command: process.execPath,
  args: [CLI, 'proxy', '--config', config, '--', process.execPath, SERVER, files],
  env: { DEMO_DIGEST_KEY: randomBytes(32).toString('hex') },
  stderr: 'pipe',
});
let proxyLog = '';
transport.stderr.on('data', (chunk) => (proxyLog += chunk));

try {
  await client.connect(transport);
  await audited();
  heading('2. Trace: which call was slowest, and why?');
  await sightline('trace', '--slowest', '1');
  heading('3. Report: is each interceptor on trial safe to enforce?');
  await sightline('report', '--html', 'report.html');
  await promoted();
  await blocked();
  console.log(`\nThe config and the audit log are in ${folder}\nOpen the report: ${page}`);
} catch (error) {
  console.error(`${proxyLog}\nThe demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await client.close();
}
