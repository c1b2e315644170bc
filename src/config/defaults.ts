import { DEFAULT_LIMITS } from '../protocol/settings.js';
import type { Settings } from './settings.js';

/** With no config: nothing is blocked or redacted, and the report shows what would have been. */
export const DEFAULT_SETTINGS: Settings = {
  allowedHosts: [],
  allowedOrigins: [],
  role: 'client',
  timeout: 10_000,
  onBlock: 'error',
  exposeInterceptors: false,
  limits: { ...DEFAULT_LIMITS, sessionIdle: 30 * 60_000 },
  interceptors: ['pii-redactor', 'secret-scanner'].map((builtin) => ({
    source: { builtin },
    origin: `builtin: ${builtin}`,
    mode: 'audit',
  })),
  listsInterceptors: true,
  telemetry: {},
  audit: {},
  credentialVariables: [],
  locate: () => 'the default config',
};
