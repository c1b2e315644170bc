import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startProxy, until } from '../support/cli.js';

const policiesRefusing = (
  tool,
) => `[{ name: 'guard', type: 'validation', hooks: [{ events: ['tools/call'], phase: 'request' }],
  handler: async ({ payload }) => (await new Promise((done) => setTimeout(done, 2)), { valid: payload.name !== '${tool}' }) }]`;
const configIn = (mode) =>
  JSON.stringify({ interceptors: [{ module: './policies.mjs', mode }], audit: { dir: './audit' } });

async function startTrial() {
  const proxy = startProxy({ policies: policiesRefusing('delete'), config: JSON.parse(configIn('audit')) });
  const isBlocked = async (tool = 'delete') => 'error' in (await proxy.call(tool));
  expect(await isBlocked()).toBe(false);
  const reloads = () => proxy.events('policy').filter(({ reason }) => reason === 'reload').length;
  return { proxy, isBlocked, reloads, file: join(proxy.dir, 'sightline.yaml') };
}

const edits = {
  'written in place': (file, text) => writeFileSync(file, text),
  'replaced by a rename': (file, text) => (writeFileSync(`${file}.new`, text), renameSync(`${file}.new`, file)),
  'swapped behind a symlink, as Kubernetes does': (file, text, version) => {
    mkdirSync(`${file}.${version}`);
    writeFileSync(`${file}.${version}/config`, text);
    symlinkSync(`${file}.${version}`, `${file}.tmp`);
    renameSync(`${file}.tmp`, `${file}.data`);
    if (version !== 'active') return;
    symlinkSync(`${file}.data/config`, `${file}.link`);
    renameSync(`${file}.link`, file);
  },
};

test.each(Object.keys(edits))('a config %s promotes and rolls back, under load, and loses no call', async (how) => {
  const { proxy, isBlocked, reloads, file } = await startTrial();
  let loading = true;
  const answers = [];
  const load = Array.from({ length: 8 }, async () => {
    while (loading) answers.push(await proxy.call('sleep', { ms: 3 }));
  });
  for (const [index, mode] of ['active', 'audit'].entries()) {
    edits[how](file, configIn(mode), mode);
    await until(() => reloads() === index + 1);
    expect(await isBlocked()).toBe(mode === 'active');
  }
  loading = false;
  await Promise.all(load);
  expect(answers.filter(({ result }) => result).length).toBe(answers.length);
  expect(proxy.lines).toHaveLength(answers.length + 3);
});

test('a broken edit is logged and changes nothing, and SIGHUP takes up a changed module', async () => {
  const { proxy, isBlocked, reloads, file } = await startTrial();
  writeFileSync(file, configIn('active'));
  await until(() => reloads() === 1);
  writeFileSync(file, configIn('sometimes'));
  await until(() => proxy.logs().some(({ reason }) => reason?.includes('interceptors[0].mode')));
  expect([await isBlocked(), reloads()]).toEqual([true, 1]);

  writeFileSync(file, configIn('active'));
  await until(() => reloads() === 2);
  writeFileSync(join(proxy.dir, 'policies.mjs'), `export default ${policiesRefusing('drop')}`);
  proxy.child.kill('SIGHUP');
  await until(() => reloads() === 3);
  expect([await isBlocked(), await isBlocked('drop')]).toEqual([false, true]);
});

test.each([
  [{ interceptors: [{ command: './misspelt.mjs' }] }, 'cannot be used'],
  [{ service: 'half-written' }, 'has no "interceptors" key'],
])('an edit to %j is refused', async (config, reason) => {
  const { proxy, isBlocked, reloads, file } = await startTrial();
  writeFileSync(file, JSON.stringify(config));
  await until(() => proxy.logs().some((line) => line.reason?.includes(reason)));
  expect([await isBlocked('echo'), reloads()]).toEqual([false, 0]);
});
