import * as z from 'zod/mini';
import {
  anyText,
  boolean,
  duration,
  headerValue,
  httpUrl,
  integer,
  listen,
  oneOf,
  percent,
  size,
  text,
} from './scalars.js';

/** A mapping whose keys are all optional, and in which any other key is an error. */
function options<Shape extends Record<string, z.ZodMiniType>>(shape: Shape) {
  return z.partial(z.strictObject(shape));
}

const texts = z.array(text);
const environment = z.record(z.string(), anyText);
const headers = z.record(z.string().check(z.regex(/^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/)), headerValue);
const priority = integer(-(2 ** 31), 2 ** 31 - 1);
const phases = <Value extends z.ZodMiniType>(value: Value) => options({ request: value, response: value });

const entry = options({
  builtin: text,
  module: text,
  command: text,
  endpoint: httpUrl,
  args: z.array(anyText),
  env: environment,
  headers,
  payload: oneOf('bare', 'envelope', 'exchange'),
  transport: oneOf('local', 'remote'),
  name: text,
  as: text,
  type: oneOf('validation', 'mutation'),
  mode: oneOf('active', 'audit'),
  failOpen: boolean,
  timeout: duration,
  priorityHint: z.union([phases(priority), priority]),
  hooks: z.array(z.strictObject({ events: texts, phase: oneOf('request', 'response', 'both') })),
  config: z.record(z.string(), z.unknown()),
  when: options({ tools: texts, exceptTools: texts, principals: texts }),
  enforcePercent: percent,
  allReplies: boolean,
  allowRename: boolean,
  shadow: options({ concurrency: integer(1), queue: integer(0), bytes: size() }),
});

const auth = options({
  bearer: z.array(z.strictObject({ token: headerValue, principal: text })),
  jwt: z.strictObject({ jwksUri: httpUrl, issuer: text, audience: text }),
});

const kafka = z.strictObject({
  brokers: texts,
  topic: z.optional(text),
  ssl: z.optional(z.union([options({ ca: text, cert: text, key: text }), boolean])),
  sasl: z.optional(
    z.strictObject({ mechanism: oneOf('plain', 'scram-sha-256', 'scram-sha-512'), username: text, password: text }),
  ),
});

export const configSchema = options({
  $schema: text,
  service: text,
  upstream: options({ command: text, args: z.array(anyText), env: environment, url: httpUrl, headers }),
  listen,
  allowedHosts: texts,
  allowedOrigins: texts,
  role: oneOf('client', 'server'),
  timeout: duration,
  onBlock: oneOf('error', 'tool-result'),
  exposeInterceptors: boolean,
  auth: z.union([auth, oneOf('none', 'passthrough')]),
  limits: options({
    messageSize: size(500 * 2 ** 20, ', at most 500MiB'),
    depth: integer(8, 1024),
    sessions: integer(1),
    inFlight: integer(1),
    sessionIdle: duration,
  }),
  interceptors: z.array(entry),
  routing: z.record(z.string(), phases(texts)),
  telemetry: options({ endpoint: httpUrl }),
  audit: options({
    dir: text,
    capture: oneOf('minimal', 'findings', 'payloads'),
    baggage: texts,
    strict: boolean,
    maxSize: size(),
    identity: oneOf('pseudonym', 'plain'),
    signingKey: text,
    digestKey: text,
    kafka,
  }),
});

export type ConfigFile = z.output<typeof configSchema>;
export type EntryFile = z.output<typeof entry>;
