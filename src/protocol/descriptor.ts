import { ConfigError, underKey } from './errors.js';
import type { Interceptor, InterceptorDescriptor } from './interceptor.js';
import { isArray, isObject } from './json.js';

/** Throws a `ConfigError` unless `value` is a descriptor in the SEP's own spelling. */
export function checkDescriptor(value: unknown): asserts value is InterceptorDescriptor {
  if (!isObject(value)) throw new ConfigError('an interceptor must be an object');
  if (typeof value.name !== 'string' || value.name === '')
    throw new ConfigError('must be a non-empty string', ['name']);
  if (value.type !== 'validation' && value.type !== 'mutation') {
    throw new ConfigError('must be "validation" or "mutation"', ['type']);
  }
  if (value.version !== undefined && typeof value.version !== 'string')
    throw new ConfigError('must be a string', ['version']);
  if (value.configSchema !== undefined && !isObject(value.configSchema)) {
    throw new ConfigError('must be a JSON Schema object', ['configSchema']);
  }
  underKey(['hooks'], () => checkHooks(value.hooks));
  checkPolicyFields(value);
}

export function checkInterceptor(value: unknown): asserts value is Interceptor {
  checkDescriptor(value);
  if (typeof (value as { handler?: unknown }).handler !== 'function')
    throw new ConfigError('must be a function', ['handler']);
}

/** Checks the fields that a descriptor declares and an invoker may override. */
export function checkPolicyFields({
  mode,
  failOpen,
  priorityHint,
}: {
  mode?: unknown;
  failOpen?: unknown;
  priorityHint?: unknown;
}): void {
  if (mode !== undefined && mode !== 'active' && mode !== 'audit')
    throw new ConfigError('must be "active" or "audit"', ['mode']);
  if (failOpen !== undefined && typeof failOpen !== 'boolean')
    throw new ConfigError('must be true or false', ['failOpen']);
  const priorities = isObject(priorityHint) ? [priorityHint.request, priorityHint.response] : [priorityHint];
  if (
    !priorities.every(
      (priority) => priority === undefined || (typeof priority === 'number' && priority === (priority | 0)),
    )
  ) {
    throw new ConfigError('must be a 32-bit integer, or { request, response } of them', ['priorityHint']);
  }
}

export function checkHooks(hooks: unknown): void {
  if (!isArray(hooks)) throw new ConfigError('must be a list of { events, phase }');
  hooks.forEach((hook, index) => {
    if (!isObject(hook) || (hook.phase !== 'request' && hook.phase !== 'response')) {
      throw new ConfigError('must be "request" or "response"', [index, 'phase']);
    }
    if (!isArray(hook.events) || !hook.events.every(isEventPattern)) {
      throw new ConfigError('must be a list of event names, "*" or "namespace/*"', [index, 'events']);
    }
  });
}

function isEventPattern(event: unknown): boolean {
  return typeof event === 'string' && /^(?:\*|[^*]+\/\*|[^*]+)$/.test(event);
}

/** The descriptor as we write it on the wire: no handler, no extras, and no default `mode` or `failOpen`. */
export function descriptorOf(interceptor: InterceptorDescriptor): InterceptorDescriptor {
  const { name, version, description, type, hooks, mode, failOpen, priorityHint, compat, configSchema } = interceptor;
  return {
    name,
    version,
    description,
    type,
    hooks,
    mode: mode === 'audit' ? mode : undefined,
    failOpen: failOpen || undefined,
    priorityHint,
    compat,
    configSchema,
  };
}
