export type FailureCause = 'timeout' | 'error' | 'unreachable' | 'bad_result' | 'circuit_open';

export const RpcCode = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  timeout: -32000,
  sessionNotFound: -32001,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedRevision: -32022,
  urlElicitationRequired: -32042,
} as const;

export type KeyPath = readonly (string | number)[];

/**
 * The CLI is bundled, so a module that imports this package has its own copy of each class. They go by name.
 * A subclass inherits the test, and must not take its parent's instances for its own.
 */
function isNamed(value: unknown, name: string): boolean {
  return value instanceof Error && value.name === name && BRAND in value;
}

const BRAND = Symbol.for('sightline.error');

/** A setting that cannot work. The CLI prints it and exits 2. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  static override [Symbol.hasInstance](value: unknown): boolean {
    return this === ConfigError ? isNamed(value, 'ConfigError') : super[Symbol.hasInstance](value);
  }

  constructor(
    readonly reason: string,
    readonly path: KeyPath = [],
  ) {
    super(path.length > 0 ? `${formatKeyPath(path)}: ${reason}` : reason);
  }
}

/** Runs `work`, and puts `prefix` before the path of any `ConfigError` that it throws. */
export function underKey<T>(prefix: KeyPath, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ConfigError ? new ConfigError(error.reason, [...prefix, ...error.path]) : error;
  }
}

function formatKeyPath(path: KeyPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index === 0 ? key : `.${key}`)).join('');
}

/** Thrown by a handler to choose its step's cause. Anything else that a handler throws has the cause `error`. */
export class InterceptorFailure extends Error {
  override readonly name = 'InterceptorFailure';

  static override [Symbol.hasInstance](value: unknown): boolean {
    return this === InterceptorFailure ? isNamed(value, 'InterceptorFailure') : super[Symbol.hasInstance](value);
  }

  /** `message` may be logged, so it must hold no payload text or secret. */
  constructor(
    override readonly cause: FailureCause,
    message: string,
  ) {
    super(message);
  }
}

for (const { prototype } of [ConfigError, InterceptorFailure]) Object.defineProperty(prototype, BRAND, { value: true });
