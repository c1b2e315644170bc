// An interceptor of your own is a plain object. This one plays a check whose lookup service has stopped answering.
import { setTimeout } from 'node:timers/promises';

export default {
  name: 'link-reputation',
  version: '1.0.0',
  type: 'validation',
  hooks: [{ events: ['tools/call'], phase: 'request' }],
  async handler({ payload }, { signal }) {
    const hasLink = /https?:\/\//.test(payload.arguments?.content ?? '');
    if (hasLink) await setTimeout(60_000, undefined, { signal });
    return { valid: true };
  },
};
