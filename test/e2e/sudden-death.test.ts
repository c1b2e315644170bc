// Messages that arrive together share one write to the audit log. None may move on before it.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { textResult, toolCall } from '../support/boundary.js';
import { scratch, until } from '../support/cli.js';
import { modernCall, open, rpc, startHttpProxy, startUpstream } from '../support/http.js';

const CALLS = 8;

/** A `ping` stalls the proxy, so that results pile up. It dies while checking the last one. */
const policies = `[
  { name: 'stall', type: 'validation', hooks: [{ events: ['ping'], phase: 'request' }],
    handler() {
      process.stderr.write('stalling\\n');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
      return { valid: true };
    } },
  { name: 'die', type: 'validation', hooks: [{ events: ['tools/call'], phase: 'response' }],
    handler() {
      globalThis.seen = (globalThis.seen ?? 0) + 1;
      if (globalThis.seen === ${CALLS}) process.kill(process.pid, 'SIGKILL');
      return { valid: true };
    } },
]`;

test('a proxy that is killed in a burst of results has recorded each one that it passed on', async () => {
  const held = [];
  const upstream = await startUpstream(({ message, json }) => message.method === 'tools/call' && held.push(json));
  const proxy = await startHttpProxy({ upstream: upstream.url, policies });
  const send = (message) => open(proxy.mcp, { message }).catch(() => undefined);

  const replies = Promise.all(Array.from({ length: CALLS }, (_, id) => send(toolCall(id))));
  await until(() => held.length === CALLS);
  void send({ id: 'stall', method: 'ping' });
  await until(() => proxy.stderr.includes('stalling'));
  for (const json of held) json({ result: textResult('done') });
  const answered = (await replies).filter(Boolean);
  await proxy.exited;

  const recorded = proxy.events('decision').filter(({ phase }) => phase === 'response');
  expect(proxy.child.signalCode).toBe('SIGKILL');
  expect(answered.length).toBeLessThanOrEqual(recorded.length);
});

/** A stdio server that notes each call in a file, and answers all of them in one write when it has `CALLS`. */
function hoardingServer() {
  const dir = scratch({
    'seen.txt': '',
    'server.mjs': `import { appendFileSync } from 'node:fs';
      import { createInterface } from 'node:readline';
      const answer = (id, result) => JSON.stringify({ jsonrpc: '2.0', id, result }) + '\\n';
      const note = (text) => appendFileSync(new URL('seen.txt', import.meta.url), text + '\\n');
      const held = [];
      for await (const line of createInterface({ input: process.stdin })) {
        const { id, method } = JSON.parse(line);
        if (method === 'initialize') process.stdout.write(answer(id, { protocolVersion: '2025-11-25' }));
        if (method !== 'tools/call') continue;
        note('call');
        if (held.push(answer(id, { content: [] })) === ${CALLS}) process.stdout.write(held.join(''));
      }
      note('end');`,
  });
  const seen = () => readFileSync(join(dir, 'seen.txt'), 'utf8').split('\n');
  return { command: [process.execPath, join(dir, 'server.mjs')], seen };
}

test.each(['legacy', 'modern'])("the same holds for a child's burst of %s results", async (era) => {
  const proxy = await startHttpProxy({ upstream: hoardingServer().command, policies });
  const session = era === 'legacy' && (await proxy.session());
  const call = (id) => (session ? { message: toolCall(id), headers: session.headers } : modernCall(id, 'echo'));

  const replies = Array.from({ length: CALLS }, (_, id) => open(proxy.mcp, call(id + 1)).catch(() => undefined));
  const answered = (await Promise.all(replies)).filter(Boolean);
  await proxy.exited;

  const recorded = proxy
    .events('decision')
    .filter(({ phase, event }) => phase === 'response' && event === 'tools/call');
  expect(proxy.child.signalCode).toBe('SIGKILL');
  expect(answered.length).toBeLessThanOrEqual(recorded.length);
});

test('ending a session does not hand its child a call that is not yet recorded', async () => {
  const server = hoardingServer();
  const dieOnPing = `[
    { name: 'pass', type: 'validation', hooks: [{ events: ['tools/call'], phase: 'request' }],
      handler: () => ({ valid: true }) },
    { name: 'die', type: 'validation', hooks: [{ events: ['ping'], phase: 'request' }],
      handler: () => process.kill(process.pid, 'SIGKILL') },
  ]`;
  const proxy = await startHttpProxy({ upstream: server.command, policies: dieOnPing });
  const [ending, other] = [await proxy.session(), await proxy.session()];
  // Cold code is slow enough to end a batch early.
  await Promise.all(Array.from({ length: CALLS }, () => ending.call('echo')));

  const { port, host } = new URL(proxy.mcp);
  const raw = (method, { headers }, body = '') =>
    `${method} /mcp HTTP/1.1\r\nhost: ${host}\r\nmcp-session-id: ${headers['mcp-session-id']}\r\n` +
    `content-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
  const requests = [
    raw('POST', ending, rpc(toolCall(1))),
    raw('DELETE', ending),
    raw('POST', other, rpc({ id: 2, method: 'ping' })),
  ];
  const sockets = requests.map(() => connect(Number(port), '127.0.0.1').on('error', () => {}));
  await Promise.all(sockets.map((socket) => once(socket, 'connect')));
  await fetch(new URL('/healthz', proxy.mcp));
  // While the proxy is stopped the three pile up, so that it finds them in one turn.
  proxy.child.kill('SIGSTOP');
  for (const [index, socket] of sockets.entries()) await new Promise((done) => socket.write(requests[index], done));
  proxy.child.kill('SIGCONT');
  await proxy.exited;
  await until(() => server.seen().filter((line) => line === 'end').length === 2);

  const recorded = proxy.events('decision').filter(({ event, phase }) => event === 'tools/call' && phase === 'request');
  expect(proxy.child.signalCode).toBe('SIGKILL');
  expect(server.seen().filter((line) => line === 'call').length).toBeLessThanOrEqual(recorded.length);
});
