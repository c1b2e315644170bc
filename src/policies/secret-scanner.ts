import { createDetector } from '../detect/detector.js';
import { SECRET_RULES } from '../detect/secret-rules.js';
import { secretFinders } from '../detect/secrets.js';
import { defineValidator, type Interceptor, type Severity, type ValidationMessage } from '../protocol/interceptor.js';
import { VERSION } from '../protocol/version.js';
import { ALLOW_OPTION, allowList } from './allow-list.js';
import { findingPath, MAX_FINDINGS, verdict } from './findings.js';
import { TEXT_HOOKS } from './masking.js';
import { defineOptions, listOf, objectOf } from './options.js';
import { walkText } from './walk.js';

interface Config {
  disable?: string[];
  allow?: string[];
  severity?: Severity;
}

export const DISABLE_OPTION = listOf({ type: 'string', enum: SECRET_RULES }, 'Secret rules to turn off.');

const SCHEMA = objectOf({
  disable: DISABLE_OPTION,
  allow: ALLOW_OPTION,
  severity: { type: 'string', enum: ['info', 'warn', 'error'], description: 'Only error blocks. Default: error.' },
});

const SHORTEST_SECRET = '://:p@h'.length;
const WALK = { uris: true };

/** Refuses messages that carry credentials. */
export function secretScanner(): Interceptor {
  const options = defineOptions(SCHEMA, ({ disable, allow, severity }: Config) => ({
    detector: createDetector(secretFinders(disable), { allows: allowList(allow) }),
    severity,
  }));
  return defineValidator({
    name: 'secret-scanner',
    version: VERSION,
    description: 'Finds provider keys and tokens, private keys, JWTs and credentials in URLs',
    hooks: TEXT_HOOKS,
    allReplies: true,
    ...options.declaration,
    handler({ payload, phase, config }) {
      const { detector, severity } = options.of(config);
      const findings: ValidationMessage[] = [];
      walkText(
        payload,
        (text, key, path) => {
          if (text.length < SHORTEST_SECRET || findings.length >= MAX_FINDINGS) return text;
          const rules = detector.rulesIn(text, key);
          if (rules.length === 0) return text;
          for (const rule of new Set(rules))
            findings.push({ message: `Secret found: ${rule}`, path: findingPath(phase, path) });
          return text;
        },
        WALK,
      );
      return verdict(findings, severity);
    },
  });
}
