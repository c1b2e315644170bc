// Messages that arrive together share one write to the audit log. None may move on before it.
import { expect, test } from 'vitest';
import { textResult, toolCall } from '../support/boundary.js';
import { until } from '../support/cli.js';
import { open, startHttpProxy, startUpstream } from '../support/http.js';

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
