// A diff that skips shared parts and stops collecting at a limit, so its cost follows the change and not the payload.
import { isArray, isObject, type JsonObject } from '../protocol/json.js';

type Key = string | number;

export interface Change {
  op: 'add' | 'remove' | 'replace';
  path: Key[];
  value?: unknown;
}

/** The first `limit` RFC 6902 operations that turn `before` into `after`, and how many more there are. */
export function diff(before: unknown, after: unknown, limit: number): { changes: Change[]; omitted: number } {
  const changes: Change[] = [];
  const path: Key[] = [];
  let omitted = 0;

  const note = (op: Change['op'], value: unknown, ...last: Key[]): void => {
    if (changes.length < limit) changes.push({ op, path: [...path, ...last], value });
    else omitted++;
  };

  const descend = (key: Key, from: unknown, to: unknown): void => {
    if (from === to) return;
    path.push(key);
    compare(from, to);
    path.pop();
  };

  const compareArrays = (from: readonly unknown[], to: readonly unknown[]): void => {
    let [fromEnd, toEnd] = [from.length, to.length];
    while (fromEnd > 0 && toEnd > 0 && from[fromEnd - 1] === to[toEnd - 1]) [fromEnd, toEnd] = [fromEnd - 1, toEnd - 1];
    const shared = Math.min(fromEnd, toEnd);
    for (let index = 0; index < shared; index++) descend(index, from[index], to[index]);
    for (let index = fromEnd - 1; index >= shared; index--) note('remove', undefined, index);
    for (let index = shared; index < toEnd; index++) note('add', to[index], index);
  };

  const compareObjects = (from: JsonObject, to: JsonObject): void => {
    for (const key of Object.keys(from)) {
      if (Object.hasOwn(to, key)) descend(key, from[key], to[key]);
      else note('remove', undefined, key);
    }
    for (const key of Object.keys(to)) if (!Object.hasOwn(from, key)) note('add', to[key], key);
  };

  const compare = (from: unknown, to: unknown): void => {
    if (isArray(from) && isArray(to)) compareArrays(from, to);
    else if (isObject(from) && isObject(to)) compareObjects(from, to);
    else note('replace', to);
  };

  if (before !== after) compare(before, after);
  return { changes, omitted };
}
