import { compilePattern, type Pattern } from '../detect/pattern.js';
import { BoundedMap } from '../protocol/bounded-map.js';
import { ConfigError, type KeyPath } from '../protocol/errors.js';
import type { InterceptorConfig } from '../protocol/interceptor.js';
import { isArray, isObject, sortedJson, type JsonObject } from '../protocol/json.js';

type JsonType = 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean' | 'null';

/** The part of JSON Schema that the built-ins' options use, small enough to check without loading ajv. */
export type OptionSchema = {
  type?: JsonType | JsonType[];
  description?: string;
  enum?: readonly string[];
  minimum?: number;
  minLength?: number;
  minItems?: number;
  items?: OptionSchema;
  properties?: Record<string, OptionSchema>;
  additionalProperties?: false | OptionSchema;
  required?: string[];
};

export const TEXT: OptionSchema = { type: 'string', minLength: 1 };

export function listOf(items: OptionSchema, description?: string): OptionSchema {
  return { type: 'array', items, ...(description && { description }) };
}

export function objectOf(properties: Record<string, OptionSchema>, required?: string[]): OptionSchema {
  return { type: 'object', properties, additionalProperties: false, ...(required && { required }) };
}

export interface Options<Compiled> {
  /** Spread into the interceptor. */
  declaration: { configSchema: OptionSchema; checkConfig: (config: InterceptorConfig) => void };
  /** The compiled form of `config`: the same value for as long as equal configs keep coming. */
  of(config: InterceptorConfig | undefined): Compiled;
}

const MAX_CONFIGS = 256;
const NONE: InterceptorConfig = Object.freeze({});

export function defineOptions<Config, Compiled>(
  schema: OptionSchema,
  compile: (config: Config) => Compiled,
): Options<Compiled> {
  const byIdentity = new WeakMap<object, Compiled>();
  const byContent = new BoundedMap<string, Compiled>(MAX_CONFIGS);
  const of = (config: InterceptorConfig = NONE): Compiled => {
    let compiled = byIdentity.get(config);
    if (compiled !== undefined) return compiled;
    check(schema, config, []);
    const content = sortedJson(config);
    compiled = byContent.get(content) ?? compile(config as Config);
    byContent.set(content, compiled);
    if (Object.isFrozen(config)) byIdentity.set(config, compiled);
    return compiled;
  };
  return { declaration: { configSchema: schema, checkConfig: (config) => void of(config) }, of };
}

export function patternOption(source: string, path: KeyPath): Pattern {
  try {
    return compilePattern(source);
  } catch (error) {
    const reason = (error as Error).message.replace('error parsing regexp: ', '').replace(/: `[^]*/, '');
    throw new ConfigError(`is not a valid RE2 pattern (${reason}); RE2 has no look-around or back-references`, path);
  }
}

const TYPE_NAMES: Record<JsonType, string> = {
  object: 'a mapping',
  array: 'a list',
  string: 'a string',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  null: 'null',
};

function hasType(value: unknown, type: JsonType): boolean {
  if (type === 'object') return isObject(value);
  if (type === 'array') return isArray(value);
  if (type === 'integer') return Number.isInteger(value);
  if (type === 'number') return Number.isFinite(value);
  return type === 'null' ? value === null : typeof value === type;
}

function check(schema: OptionSchema, value: unknown, path: KeyPath): void {
  const fail = (reason: string): never => {
    throw new ConfigError(reason, path);
  };
  const types = [schema.type ?? []].flat();
  if (schema.enum && !schema.enum.includes(value as string)) fail(`must be one of ${schema.enum.join(', ')}`);
  if (types.length > 0 && !types.some((type) => hasType(value, type))) {
    fail(`must be ${types.map((type) => TYPE_NAMES[type]).join(' or ')}`);
  }
  if (typeof value === 'number' && value < (schema.minimum ?? -Infinity)) fail(`must be at least ${schema.minimum}`);
  if ((value === '' && schema.minLength) || (isArray(value) && value.length === 0 && schema.minItems))
    fail('must not be empty');
  if (isArray(value)) value.forEach((item, index) => check(schema.items ?? {}, item, [...path, index]));
  if (isObject(value)) checkMembers(schema, value, path);
}

function checkMembers(
  { properties = {}, additionalProperties, required }: OptionSchema,
  value: JsonObject,
  path: KeyPath,
): void {
  for (const [key, child] of Object.entries(value)) {
    const schema = Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
    if (schema === false) {
      throw new ConfigError(`is not an option here; the options are ${Object.keys(properties).join(', ')}`, [
        ...path,
        key,
      ]);
    }
    if (schema && child !== undefined) check(schema, child, [...path, key]);
  }
  const missing = required?.find((key) => value[key] === undefined);
  if (missing) throw new ConfigError('is required', [...path, missing]);
}
