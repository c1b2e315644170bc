import { createHash } from 'node:crypto';
import { ConfigError } from '../protocol/errors.js';
import { defineValidator, type Interceptor, type Invocation } from '../protocol/interceptor.js';
import { stringMember } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import { VALID, verdict } from './findings.js';
import { defineOptions, objectOf } from './options.js';
import { RateWindows } from './rate-windows.js';

const SCOPES = {
  principal: ({ context }: Invocation) => context?.principal?.id,
  session: ({ context }: Invocation) => context?.sessionId,
  tool: ({ event, payload }: Invocation) => (event === 'tools/call' ? stringMember(payload, 'name') : event),
  global: () => undefined,
};
type Scope = keyof typeof SCOPES;

interface Config {
  requests_per_minute?: number;
  per?: Scope | Scope[];
  maxKeys?: number;
}

const SCHEMA = objectOf({
  requests_per_minute: {
    type: 'integer',
    minimum: 1,
    description: 'The most requests in any 60 seconds. Default: 60.',
  },
  per: {
    type: ['string', 'array'],
    items: { type: 'string', enum: Object.keys(SCOPES) },
    minItems: 1,
    description: 'principal (default), session, tool or global; a list counts each combination.',
  },
  maxKeys: { type: 'integer', minimum: 1, description: 'How many callers or tools are counted apart. Default: 10000.' },
});

function compile({ requests_per_minute: limit = 60, per = 'principal', maxKeys = 10_000 }: Config) {
  const scopes = [per].flat();
  if (!scopes.every((scope) => Object.hasOwn(SCOPES, scope))) {
    throw new ConfigError(`must be one of ${Object.keys(SCOPES).join(', ')}`, ['per']);
  }
  return { limit, scopes, windows: new RateWindows(limit, maxKeys) };
}

/** Refuses requests beyond a number a minute. */
export function rateLimiter(): Interceptor {
  const options = defineOptions(SCHEMA, compile);
  return defineValidator({
    name: 'rate-limiter',
    version: VERSION,
    description: 'Limits requests a minute by principal, session or tool',
    hooks: [
      {
        events: ['tools/call', 'prompts/get', 'resources/read', 'sampling/createMessage', 'llm/completion'],
        phase: 'request',
      },
    ],
    ...options.declaration,
    handler(invocation) {
      const { limit, scopes, windows } = options.of(invocation.config);
      const key = JSON.stringify(scopes.map((scope) => SCOPES[scope](invocation)));
      const now = timeOf(invocation);
      const waitMs = windows.admit(key.length > 128 ? createHash('sha256').update(key).digest('base64') : key, now);
      if (waitMs === 0) return VALID;
      const retryAfterSeconds = Math.ceil(waitMs / 1000);
      const message = `Rate limit exceeded: ${limit} requests a minute (per: ${scopes.join(', ')}). Retry in ${retryAfterSeconds} s`;
      return { ...verdict([{ message }]), info: { retryAfterSeconds, overflowed: windows.overflowed } };
    },
  });
}

/** The invoker's clock, so that a replay sees the recorded pace. Other SDKs may send none. */
function timeOf({ context }: Invocation): number {
  const time = Date.parse(context?.timestamp);
  return Number.isNaN(time) ? Date.now() : time;
}
