// A deliberately slow, flaky validator. It inspects nothing.
import { setTimeout as sleep } from 'node:timers/promises';

let runs = 0;

export default {
  name: 'content-scanner',
  type: 'validation',
  hooks: [{ events: ['tools/call'], phase: 'request' }],
  async handler(_invocation, { signal }) {
    runs++;
    // For the last half minute of every three it hangs, which opens the proxy's circuit.
    const hanging = process.uptime() % 180 > 150;
    await sleep(hanging ? 5000 : runs % 10 === 0 ? 400 : 15, undefined, { signal });
    if (runs % 23 === 0) throw new Error('the scanner lost its model');
    return { valid: true };
  },
};
