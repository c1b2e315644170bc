import { checkDescriptor } from '../protocol/descriptor.js';
import { ConfigError, InterceptorFailure, underKey } from '../protocol/errors.js';
import { PHASES, type InterceptorDescriptor } from '../protocol/interceptor.js';
import { isArray, isObject, member, stringMember, type JsonObject } from '../protocol/json.js';
import { failureOf, withoutNulls, type Channel } from './channel.js';
import { metaFor } from './handshake.js';

export interface Offered {
  descriptor: InterceptorDescriptor;
  /** It only watches, so whatever it answers is a pass. */
  sink: boolean;
  /** It asked for error and interim replies too, as a Sightline host's text policies do. */
  allReplies: boolean;
}

export interface Listing {
  offered: Offered[];
  unreadable: { name?: string; reason: string }[];
}

const MAX_PAGES = 100;
const MAX_INTERCEPTORS = 1000;

/** Reads every page of `interceptors/list`. */
export async function listInterceptors(channel: Channel, signal: AbortSignal): Promise<Listing> {
  const items: unknown[] = [];
  const cursors = new Set<string>();
  let cursor: string | undefined;
  do {
    const answer = await channel.request('interceptors/list', { cursor, _meta: metaFor(channel) }, { signal });
    if ('rejection' in answer) throw failureOf('interceptors/list', answer.rejection);
    const listed = member(answer.result, 'interceptors');
    // Go writes an empty list as null.
    const page = listed === null ? [] : listed;
    if (!isArray(page)) throw new InterceptorFailure('bad_result', 'the list has no "interceptors" array');
    cursor = stringMember(answer.result, 'nextCursor');
    if (items.length + page.length > MAX_INTERCEPTORS) {
      throw new InterceptorFailure('bad_result', `the list has more than ${MAX_INTERCEPTORS} interceptors`);
    }
    if (cursor && (cursors.has(cursor) || cursors.add(cursor).size >= MAX_PAGES)) {
      throw new InterceptorFailure('bad_result', 'the pages of the list never end');
    }
    items.push(...page);
  } while (cursor);
  return readListing(items);
}

function readListing(items: readonly unknown[]): Listing {
  const listing: Listing = { offered: [], unreadable: [] };
  const names = new Set<string>();
  items.forEach((item, index) => {
    try {
      const offered = underKey(['interceptors', index], () => readDescriptor(item, names));
      names.add(offered.descriptor.name);
      listing.offered.push(offered);
    } catch (error) {
      listing.unreadable.push({ name: stringMember(item, 'name'), reason: (error as ConfigError).message });
    }
  });
  return listing;
}

/** Turns any dialect's descriptor into the SEP's spelling. */
function readDescriptor(item: unknown, taken: ReadonlySet<string>): Offered {
  if (!isObject(item)) throw new ConfigError('must be an object');
  const given = withoutNulls(item);
  const { name, version, description, type, mode, failOpen, priorityHint, compat, configSchema } = given;
  const sink = type === 'sink' || type === 'observability';
  const descriptor = withoutNulls({
    name,
    version,
    description: typeof description === 'string' ? description : undefined,
    type: sink ? 'validation' : type,
    hooks: hooksOf(given),
    mode: sink ? 'audit' : mode === 'enforce' || mode === '' ? 'active' : mode,
    failOpen,
    priorityHint: isObject(priorityHint) ? withoutNulls(priorityHint) : priorityHint,
    compat: isObject(compat) ? withoutNulls(compat) : undefined,
    configSchema,
  });
  checkDescriptor(descriptor);
  if (taken.has(descriptor.name)) throw new ConfigError('is used twice', ['name']);
  return { descriptor, sink, allReplies: member(given._meta, 'sightline/allReplies') === true };
}

function hooksOf(item: JsonObject): unknown {
  const hooks = item.hooks ?? item.hook ?? (item.events && { events: item.events, phase: item.phase });
  if (hooks === undefined) return undefined;
  return (isArray(hooks) ? hooks : [hooks]).flatMap((hook) => {
    const phase = member(hook, 'phase') ?? '';
    const phases = phase === 'both' || phase === '' ? PHASES : [phase];
    return phases.map((each) => ({ events: member(hook, 'events'), phase: each }));
  });
}
