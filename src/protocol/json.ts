export type JsonObject = Readonly<Record<string, unknown>>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isArray(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

/** `value[key]` when `value` is an object that owns `key`. */
export function member(value: unknown, key: string): unknown {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export function stringMember(value: unknown, key: string): string | undefined {
  const found = member(value, key);
  return typeof found === 'string' ? found : undefined;
}

/** JSON text that does not depend on the order of keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}

const MAX_DEPTH = 2048;

/**
 * A deeply frozen JSON value equal to `value`, which is left as it was. Parts that are already frozen, or equal to the
 * same part of the frozen `previous`, are shared, so the result is `previous` itself when nothing differs.
 * Throws a `TypeError` on what JSON cannot carry.
 */
export function frozenJson(value: unknown, previous?: unknown, depth = 0): unknown {
  if (value === previous) return value;
  if (typeof value !== 'object' || value === null) {
    if (typeof value === 'bigint') throw new TypeError('a payload cannot hold a BigInt');
    return typeof value === 'function' || typeof value === 'symbol' ? undefined : value;
  }
  if (depth > MAX_DEPTH) throw new TypeError('a payload cannot be circular or nested this deeply');
  if (isArray(value)) return frozenArray(value, previous, depth + 1);
  const { toJSON } = value as { toJSON?: unknown };
  if (typeof toJSON === 'function') return frozenJson(toJSON.call(value), previous, depth + 1);
  return frozenObject(value as JsonObject, previous, depth + 1);
}

function frozenArray(value: readonly unknown[], previous: unknown, depth: number): unknown {
  const before = isArray(previous) ? previous : undefined;
  const copy = Array.from(value, (item, index) => frozenJson(item, before?.[index], depth) ?? null);
  const sameAs = (other: readonly unknown[]): boolean => copy.every((item, index) => item === other[index]);
  const reusable = Object.isFrozen(value) && sameAs(value);
  if (before?.length === copy.length && sameAs(before) && !(reusable && copy.some(isBlurred))) return before;
  return reusable ? value : Object.freeze(copy);
}

function frozenObject(value: JsonObject, previous: unknown, depth: number): unknown {
  const entries: [string, unknown][] = [];
  let sameAsPrevious = isObject(previous);
  let reusable = Object.isFrozen(value);
  for (const key of Object.keys(value)) {
    const before = member(previous, key);
    const child = frozenJson(value[key], before, depth);
    if (child !== before) sameAsPrevious = false;
    if (child !== value[key]) reusable = false;
    if (child !== undefined) entries.push([key, child]);
  }
  if (reusable && entries.some(([, child]) => isBlurred(child))) return value;
  if (sameAsPrevious && Object.keys(previous as object).length === entries.length) return previous;
  return reusable ? value : Object.freeze(Object.fromEntries(entries));
}

/** Two such numbers can be equal here and differ on the wire, so a part that holds one must keep its identity. */
function isBlurred(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}
