import type * as z from 'zod/mini';
import { ConfigError, type KeyPath } from '../protocol/errors.js';
import { nearest } from '../protocol/nearest.js';

type Issue = z.core.$ZodIssue;
type Schema = z.core.$ZodType;

const KINDS: Record<string, string> = { object: 'a mapping', record: 'a mapping', array: 'a list' };

/** The most telling of zod's issues, in our words. A misspelt key comes first, since it often causes the others. */
export function errorOf(issues: readonly Issue[], schema: Schema, prefix: KeyPath = []): ConfigError {
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  const path = [...prefix, ...((issue?.path ?? []) as KeyPath)];
  switch (issue?.code) {
    case 'unrecognized_keys': {
      const key = issue.keys[0] ?? '';
      const valid = keysAt(schema, path);
      return new ConfigError(`unknown key; the nearest valid key is "${nearest(key, valid)}"`, [...path, key]);
    }
    case 'invalid_union': {
      // Each union is a mapping or a scalar: report on the form that was written.
      const [asMapping = [], asScalar = []] = issue.errors;
      if (!asMapping.some(({ code, path: inner }) => code === 'invalid_type' && inner.length === 0))
        return errorOf(asMapping, schema, path);
      return new ConfigError(`${asScalar[0]?.message}, or a mapping of ${keysAt(schema, path).join(', ')}`, path);
    }
    case 'invalid_type':
      return new ConfigError(issue.expected in KINDS ? `must be ${KINDS[issue.expected]}` : 'is required', path);
    case 'invalid_key':
      return new ConfigError('is not a valid name', path);
    default:
      return new ConfigError(issue?.message ?? 'is not valid', path);
  }
}

function keysAt(schema: Schema | undefined, path: KeyPath): string[] {
  const def = (schema as z.core.$ZodTypes | undefined)?._zod.def;
  const [key, ...rest] = path;
  switch (def?.type) {
    case 'optional':
      return keysAt(def.innerType, path);
    case 'union':
      return keysAt(def.options[0], path);
    case 'array':
      return keysAt(def.element, rest);
    case 'record':
      return keysAt(def.valueType, rest);
    case 'object':
      return key === undefined
        ? Object.keys(def.shape).filter((name) => name !== '$schema')
        : keysAt(def.shape[key], rest);
    default:
      return [];
  }
}
