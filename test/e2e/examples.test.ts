import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { connectThroughProxy } from '../remote/processes.js';

const run = promisify(execFile);

test('the TypeScript interceptor compiles against our types, and guards a proxy', { timeout: 120_000 }, async () => {
  await run(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'examples/typescript-interceptor']);
  const { call } = await connectThroughProxy('examples/typescript-interceptor/sightline.yaml');
  expect(await call('query', { sql: 'select 1' })).toBe('{"sql":"select 1"}');
  expect(await call('query', { sql: 'DROP TABLE tickets' })).toBe(-32602);
});

test('the embedded client redacts, and the embedded server refuses', async () => {
  const { stdout } = await run(process.execPath, ['examples/embedded/client.mjs']);
  expect(stdout).toBe('get_ticket: Ticket 7 is from [EMAIL]\ndelete_ticket: blocked by no-deletes\n');
});
