// One running subject with its upstream and a connected client.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { echoRequest, httpClient, isEcho, stdioClient } from './clients.mjs';
import { freePort, here, startProgram } from './program.mjs';

const SENTENCE = 'The build of release 7.4 finished in 312 seconds, and "all checks" passed on the main branch.\n';

async function startUpstream(kind) {
  if (kind === 'stdio') return { flags: ['--', process.execPath, here('upstream.mjs')] };
  const port = await freePort();
  const args = [here('upstream.mjs'), '--port', String(port), ...(kind === 'sse' ? ['--sse'] : [])];
  return { flags: ['--upstream', `http://127.0.0.1:${port}/mcp`], program: await startProgram(args, { port }) };
}

/** `size` is that of the text that each call sends and gets back, and `expect` gives the answer to a text. */
export async function openSession({ subject, front = 'stdio', back = 'stdio', size = 1000, expect = (text) => text }) {
  const folder = mkdtempSync(join(tmpdir(), 'sightline-bench-'));
  const removeFolder = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.setMaxListeners(0).on('exit', removeFolder);
  const upstream = await startUpstream(back);
  const port = front === 'http' ? await freePort() : undefined;
  const { args, env, check } = await subject({ folder, port, upstream: upstream.flags });
  const text = ''.padEnd(size, SENTENCE);
  const [quoted, expected] = [JSON.stringify(text), expect(text)];
  let calls = 0;

  const started = performance.now();
  const program = await startProgram(args, { env, port });
  const client = port ? httpClient(port) : stdioClient(program);
  async function call() {
    const id = ++calls;
    const answer = await client.send(id, echoRequest(id, quoted));
    if (!isEcho(answer, id, expected)) throw new Error(`a wrong answer: ${JSON.stringify(answer).slice(0, 300)}`);
  }
  await client.open();
  await call();

  return {
    startupMs: performance.now() - started,
    isSightline: Boolean(check),
    ask: program.ask,
    call,
    async close() {
      await client.close();
      const code = await program.stop();
      await upstream.program?.stop();
      if (check) assert.equal(code, 0, `Sightline did not end cleanly:\n${program.log()}`);
      await check?.(calls);
      removeFolder();
    },
  };
}
