// The package as a user gets it: installed outside the checkout, with none of the development dependencies.
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PUPPET, scratch } from '../support/cli.js';
import { startOtlpReceiver } from '../support/otlp.js';

const exec = promisify(execFile);
const run = async (cwd, command, ...args) => (await exec(command, args, { cwd })).stdout;

/** A repository of the working tree as it is now. */
async function repository() {
  const copy = scratch();
  const files = await run('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard');
  for (const file of files.trim().split('\n')) cpSync(file, join(copy, file));
  await run(copy, 'git', 'init', '-q');
  await run(copy, 'git', 'add', '-A');
  await run(copy, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.test', 'commit', '-qm', 'Copy');
  return copy;
}

const sources = {
  async 'a packed file'() {
    const folder = scratch();
    const output = await run('.', 'npm', 'pack', '--ignore-scripts', '--pack-destination', folder);
    return join(folder, output.trim().split('\n').at(-1));
  },
  'a git URL': async () => `git+file://${await repository()}`,
};

test.each(Object.keys(sources))('installed from %s, it does its main job', async (from) => {
  const otlp = await startOtlpReceiver();
  const app = scratch({
    'package.json': '{ "private": true }',
    'sightline.yaml':
      'interceptors:\n  - { builtin: pii-redactor }\n  - { builtin: secret-scanner, mode: audit }\naudit: { dir: ./audit }\n',
    'example.mjs': /```js\n(.*?)```/s.exec(readFileSync('docs/library.md', 'utf8'))[1],
    'subpaths.mjs':
      "for (const path of ['server', 'remote', 'policies', 'audit']) await import(`mcp-sightline/${path}`);",
  });
  await run(app, 'npm', 'install', '--prefer-offline', await sources[from]());
  const bin = join(app, 'node_modules/.bin/sightline');
  const sightline = (...args) => run(app, bin, ...args, '--config', 'sightline.yaml');

  const proxy = exec(bin, ['proxy', '--config', 'sightline.yaml', '--', ...PUPPET], {
    cwd: app,
    env: { ...process.env, ...otlp.env },
  });
  proxy.child.stdin.end(
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"to":"desk@example.test, +1 415 555 0132"}}}\n',
  );
  expect((await proxy).stdout).toContain('[EMAIL], [PHONE]');
  expect(otlp.spans.map(({ name }) => name)).toContain('mutate pii-redactor');
  expect(await sightline('trace', '--slowest', '1')).toContain('secret-scanner');
  await sightline('audit', 'verify');
  await sightline('report', '--html', 'report.html');
  expect(readFileSync(join(app, 'report.html'), 'utf8')).toContain('secret-scanner');

  expect(await run(app, process.execPath, 'example.mjs')).toBe('validation_failed Deleting is not allowed\n');
  await run(app, process.execPath, 'subpaths.mjs');
  writeFileSync(
    join(app, 'typed.mts'),
    "import { createChain } from 'mcp-sightline';\nimport { openAudit } from 'mcp-sightline/audit';\ncreateChain({ entries: [], audit: openAudit({}) });\n",
  );
  const types = ['--typeRoots', resolve('node_modules/@types'), '--types', 'node'];
  await run(
    app,
    resolve('node_modules/.bin/tsc'),
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    ...types,
    'typed.mts',
  );
});
