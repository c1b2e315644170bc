import { createRequire } from 'node:module';
import type { Ajv, ValidateFunction } from 'ajv';
import { ConfigError } from './errors.js';
import type { InterceptorConfig, InterceptorDescriptor, InterceptorExtras } from './interceptor.js';
import { isArray, isObject, member } from './json.js';

const compiled = new WeakMap<object, ValidateFunction>();

/** Throws a `ConfigError`, with a path inside `config`, unless the interceptor accepts it. */
export function checkConfig(interceptor: InterceptorDescriptor & InterceptorExtras, config: InterceptorConfig): void {
  if (interceptor.checkConfig) return interceptor.checkConfig(config);
  if (!interceptor.configSchema) return;
  const validate = compiled.get(interceptor.configSchema) ?? compile(interceptor.configSchema);
  const [error] = validate(config) ? [] : (validate.errors ?? []);
  if (!error) return;
  const path = error.instancePath.split('/').slice(1);
  const key: unknown = error.params.additionalProperty;
  if (typeof key === 'string') throw new ConfigError(`is not an option of ${interceptor.name}`, [...path, key]);
  throw new ConfigError(
    error.message ?? 'does not match the configSchema',
    path.map((part) => (/^\d+$/.test(part) ? Number(part) : part)),
  );
}

function compile(schema: Readonly<Record<string, unknown>>): ValidateFunction {
  // Loaded here so that a chain without schemas starts without ajv.
  const modern = !String(schema.$schema).includes('draft-0');
  const require = createRequire(import.meta.url);
  const Compiler = (modern ? require('ajv/dist/2020.js') : require('ajv')) as typeof Ajv;
  const { $schema, ...rules } = schema;
  try {
    const validate = new Compiler({ strict: false, logger: false, validateFormats: false }).compile(rules);
    compiled.set(schema, validate);
    return validate;
  } catch {
    throw new ConfigError('cannot be checked: the configSchema is not valid JSON Schema');
  }
}

/** `value` with text turned into a number or a boolean wherever the schema asks for one. Variables expand to text. */
export function typedBySchema(value: unknown, schema: unknown): unknown {
  if (isArray(value)) return value.map((item) => typedBySchema(item, member(schema, 'items')));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, child]) => [key, typedBySchema(child, schemaOfMember(schema, key))]),
    );
  }
  if (typeof value !== 'string') return value;
  const [type, text] = [member(schema, 'type'), value.trim().toLowerCase()];
  if ((type === 'number' || type === 'integer') && /^-?\d+(?:\.\d+)?$/.test(text)) return Number(text);
  return type === 'boolean' && (text === 'true' || text === 'false') ? text === 'true' : value;
}

function schemaOfMember(schema: unknown, key: string): unknown {
  const others = member(schema, 'patternProperties') ? undefined : member(schema, 'additionalProperties');
  return member(member(schema, 'properties'), key) ?? others;
}
