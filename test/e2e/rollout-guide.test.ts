// Follows docs/rollout.md from top to bottom: writes its files, applies its edits and runs its commands.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, it, onTestFinished } from 'vitest';
import { auditEvents, CLI, runCli, scratch, until } from '../support/cli.js';

const TOKEN = `ghp_${'a1B2c3D4e5F6g7H8i9'.repeat(2)}`;

it('works as the rollout guide says', { timeout: 180_000 }, async () => {
  const cwd = scratch();
  mkdirSync(join(cwd, 'files'));
  writeFileSync(join(cwd, 'sightline'), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  const env = { ...process.env, PATH: [cwd, resolve('node_modules/.bin'), process.env.PATH].join(delimiter) };
  const client = new Client({ name: 'reader', version: '1' });
  onTestFinished(() => client.close());
  const write = (content) =>
    client.callTool({ name: 'write_file', arguments: { path: join(cwd, 'files/note'), content } });
  const logged = (type) => auditEvents(join(cwd, 'audit')).filter((event) => event.type === `sightline.${type}.v1`);
  const afterEdits = [];
  let output = '';

  async function work(command) {
    await client.connect(
      new StdioClientTransport({ command: 'sh', args: ['-c', `exec ${command}`], cwd, env, stderr: 'ignore' }),
    );
    await write('hello');
    for (let count = 1; count < 400; count++)
      await client.callTool({ name: 'list_allowed_directories', arguments: {} });
    await until(() => logged('shadow').length === 800);
  }

  async function edit(diff) {
    const without = (sign) => diff.replace(new RegExp(`^\\${sign}.*\n`, 'gm'), '').replace(/^./gm, '');
    const config = join(cwd, 'sightline.yaml');
    const policies = logged('policy').length;
    writeFileSync(config, readFileSync(config, 'utf8').replace(without('+'), without('-')));
    const [entry] = (await until(() => logged('policy')[policies])).data.interceptors;
    afterEdits.push(
      entry.enforcePercent ??
        (await write(TOKEN).then(
          () => 'allowed',
          () => 'blocked',
        )),
    );
  }

  for (const [, language, text] of readFileSync('docs/rollout.md', 'utf8').matchAll(/^```(\w+)\n([^]*?)^```/gm)) {
    if (language === 'yaml') writeFileSync(join(cwd, /^# (.+)/.exec(text)[1]), text);
    else if (language === 'diff') await edit(text);
    else if (text.startsWith('sightline proxy')) await work(text);
    else output += (await promisify(execFile)('sh', ['-ec', text], { cwd, env })).stdout;
  }

  expect(output).toMatch(/^READY +secret-scanner/m);
  expect(existsSync(join(cwd, 'report.html'))).toBe(true);
  expect(output.match(/^trace [\da-f]{32}/gm)).toHaveLength(3);
  expect(output).toContain('tools/call write_file request, by tool-policy');
  expect(output).toContain('replace /params/arguments/to → "[EMAIL]"');
  expect(afterEdits).toEqual([10, 'blocked', 'allowed']);
  const { stdout } = await runCli(['report', '--json', '--dir', 'audit'], { cwd });
  expect(JSON.parse(stdout).interceptors, 'evidence carries across the edits').toMatchObject([
    { mode: 'audit', evaluated: 401, active: { blocked: 1 } },
  ]);
});
