// A stdio interceptor server that misbehaves as each payload asks.
import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const cancelled = [];
const acts = {
  exit: () => process.exit(7),
  hang: () => {},
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  flood: (id) => send({ result: { valid: true, info: 'x'.repeat(100_000) }, id }),
  report: (id) => send({ id, result: { valid: true, info: { pid: process.pid, env: process.env, cancelled } } }),
};

console.log('starting up');
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const hooks = [{ events: ['*'], phase: 'request' }];
  if (method === 'initialize') send({ id, result: { protocolVersion: '2024-11-05' } });
  if (method === 'interceptors/list')
    send({ id, result: { interceptors: [{ name: 'scripted', type: 'validation', hooks }] } });
  if (method === 'notifications/cancelled') cancelled.push(params.requestId);
  if (method === 'interceptor/invoke') acts[params.payload.act](id);
}
