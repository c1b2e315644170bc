import { ConfigError } from '../protocol/errors.js';
import { onBothPhases } from '../protocol/hooks.js';
import { defineValidator, type Interceptor } from '../protocol/interceptor.js';
import { VERSION } from '../protocol/version.js';
import { VALID } from './findings.js';
import { defineOptions, objectOf } from './options.js';

const SCHEMA = objectOf({
  destination: {
    type: 'string',
    enum: ['local', 'remote', 'both'],
    description: "The SEP's option. The audit settings decide.",
  },
  includePayloads: { type: 'boolean', description: "The SEP's option. Only false: audit.capture decides." },
});

/** Passes everything. A hooked method is an audited one, so its `*` puts every request on the audit stream. */
export function auditLogger(): Interceptor {
  const options = defineOptions(SCHEMA, ({ includePayloads }: { includePayloads?: boolean }) => {
    if (includePayloads)
      throw new ConfigError('has no effect here: set audit.capture to payloads', ['includePayloads']);
    return true;
  });
  return defineValidator({
    name: 'audit-logger',
    version: VERSION,
    description: 'Puts every request and its reply on the audit stream',
    hooks: onBothPhases(['*']),
    mode: 'audit',
    failOpen: true,
    allReplies: true,
    ...options.declaration,
    handler: () => VALID,
  });
}
