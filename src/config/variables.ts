import { ConfigError, type KeyPath } from '../protocol/errors.js';
import { isArray, isObject } from '../protocol/json.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}|\$\{/g;
const CREDENTIAL_KEY =
  /token$|secret$|passw|credential|authorization|^sasl$|^headers$|(?:api|digest|private|access)[-_]?key|^key$/i;

const CREDENTIAL_FIELD =
  /^(?:(?:api|access|auth|bearer|client|private)[-_]?)?(?:token|secret|password|key|authorization)$/i;

const URL_LOGIN = /^https?:\/\/[^/]*@/;

export interface Expansion {
  readonly value: unknown;
  /** The variables that were used as credentials. */
  readonly credentials: readonly string[];
}

/** Expands `${VAR}` and `${VAR:-default}` in every string value. `$${` stands for a literal `${`. */
export function expandVariables(document: unknown, env: Environment): Expansion {
  const credentials = new Set<string>();
  const value = mapStrings(document, [], (text, path) =>
    text.replace(REFERENCE, (match, name: string | undefined, fallback: string | undefined) => {
      if (match === '$${') return '${';
      if (name === undefined)
        throw new ConfigError('has a "${" that is not ${VAR} or ${VAR:-default}; write $${ for the text itself', path);
      const found = fallback === undefined ? env[name] : env[name] || fallback;
      if (found === undefined) throw new ConfigError(`the environment variable ${name} is not set`, path);
      if (isCredential(path, name) || URL_LOGIN.exec(text)?.[0].includes(match)) credentials.add(name);
      return found;
    }),
  );
  return { value, credentials: [...credentials] };
}

/** An interceptor's config with its credentials blanked: hashing it tells nothing, and rotating one changes nothing. */
export function withoutCredentials(written: unknown, env: Environment): unknown {
  return mapStrings(written, [], (text, path) => {
    if (CREDENTIAL_FIELD.test(String(path.at(-1)))) return '';
    return text.replace(REFERENCE, (match, name: string | undefined, fallback: string | undefined) =>
      name === undefined || isCredential(path, name) ? match : env[name] || fallback || '',
    );
  });
}

function isCredential(path: KeyPath, variable: string): boolean {
  // What the config hands to the upstream by name is meant for it.
  if (path[0] === 'upstream' && path[1] !== 'headers') return false;
  const named = /token|secret|passw|credential|key/i.test(variable);
  return named || path.some((key) => typeof key === 'string' && CREDENTIAL_KEY.test(key));
}

function mapStrings(value: unknown, path: KeyPath, map: (text: string, path: KeyPath) => string): unknown {
  if (typeof value === 'string') return map(value, path);
  if (isArray(value)) return value.map((item, index) => mapStrings(item, [...path, index], map));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, mapStrings(child, [...path, key], map)]));
}
