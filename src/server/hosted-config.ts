import { isDeepStrictEqual } from 'node:util';
import { BoundedMap } from '../protocol/bounded-map.js';
import { checkConfig } from '../protocol/config-schema.js';
import { ConfigError } from '../protocol/errors.js';
import type { Interceptor, InterceptorConfig, InterceptorDescriptor } from '../protocol/interceptor.js';
import { frozenJson, isArray } from '../protocol/json.js';

const REMEMBERED_CONFIGS = 256;
const REMEMBERED_LENGTH = 64 * 1024;

/**
 * Gives the checked config for a caller's. The caller may add to `fixed` but not contradict it: either side's setting,
 * silently dropped, could be a guard switched off. Equal configs give the same object, so that a handler can cache by it.
 */
export function createConfigResolver(
  interceptor: Interceptor,
  fixed: InterceptorConfig = {},
): (asked: InterceptorConfig) => InterceptorConfig {
  const known = new BoundedMap<string, InterceptorConfig>(REMEMBERED_CONFIGS);
  return (asked) => {
    const clash = Object.keys(asked).find(
      (key) => Object.hasOwn(fixed, key) && !isDeepStrictEqual(asked[key], fixed[key]),
    );
    if (clash !== undefined) throw new ConfigError('is set by the host and cannot be changed', [clash]);
    const added = JSON.stringify(Object.entries(asked).filter(([key]) => !Object.hasOwn(fixed, key)));
    let config = known.get(added);
    if (!config) {
      config = frozenJson({ ...asked, ...fixed }) as InterceptorConfig;
      checkConfig(interceptor, config);
      if (added.length <= REMEMBERED_LENGTH) known.set(added, config);
    }
    return config;
  };
}

/** The schema as a caller must meet it: what the host supplies is no longer required. */
export function schemaForCallers(
  { configSchema }: InterceptorDescriptor,
  fixed: InterceptorConfig = {},
): InterceptorDescriptor['configSchema'] {
  if (!isArray(configSchema?.required)) return configSchema;
  return { ...configSchema, required: configSchema.required.filter((key) => !Object.hasOwn(fixed, String(key))) };
}
