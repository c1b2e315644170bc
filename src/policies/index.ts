import type { Interceptor } from '../protocol/interceptor.js';
import { auditLogger } from './audit-logger.js';
import { contentFilter } from './content-filter.js';
import { elicitationPiiBlocker } from './elicitation-pii-blocker.js';
import { piiRedactor } from './pii-redactor.js';
import { rateLimiter } from './rate-limiter.js';
import { samplingGuard } from './sampling-guard.js';
import { schemaValidator } from './schema-validator.js';
import { secretScanner } from './secret-scanner.js';
import { toolFilter } from './tool-filter.js';
import { toolPolicy } from './tool-policy.js';

export {
  auditLogger,
  contentFilter,
  elicitationPiiBlocker,
  piiRedactor,
  rateLimiter,
  samplingGuard,
  schemaValidator,
  secretScanner,
  toolFilter,
  toolPolicy,
};

/** The built-in interceptors by name. Each call makes a new one, with its own state. */
export const BUILTINS: Readonly<Record<string, () => Interceptor>> = Object.freeze({
  'pii-redactor': piiRedactor,
  'secret-scanner': secretScanner,
  'content-filter': contentFilter,
  'tool-policy': toolPolicy,
  'tool-filter': toolFilter,
  'schema-validator': schemaValidator,
  'rate-limiter': rateLimiter,
  'sampling-guard': samplingGuard,
  'elicitation-pii-blocker': elicitationPiiBlocker,
  'audit-logger': auditLogger,
});
