import { ConfigError } from '../protocol/errors.js';
import type { Interceptor } from '../protocol/interceptor.js';
import type { SourceEntry } from './entry.js';

type Named = readonly { readonly name: string }[];

/** What an entry takes of the interceptors on offer, which may be none. Throws when `as` or `type` does not fit it. */
export function pickInterceptors(
  offered: readonly Interceptor[],
  { name, as, type }: Pick<SourceEntry, 'name' | 'as' | 'type'>,
): Interceptor[] {
  const picked = offered.filter((interceptor) => name === undefined || interceptor.name === name);
  if (as !== undefined && picked.length > 1)
    throw new ConfigError('renames one interceptor: pick it with name', ['as']);
  const other = picked.find((interceptor) => type !== undefined && interceptor.type !== type);
  if (other) throw new ConfigError(`${other.name} is of type ${other.type}`, ['type']);
  return picked;
}

/** Throws when one of `added` has the name of another, or of one of `others`. */
export function checkNames(added: Named, others: Named): void {
  const taken = new Set(others.map(({ name }) => name));
  for (const { name } of added) {
    if (taken.has(name))
      throw new ConfigError(`the name ${name} is used twice: rename one with "as", or pick one with "name"`);
    taken.add(name);
  }
}
