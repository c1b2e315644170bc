import type { ChainEntry, SourceEntry } from '../chain/entry.js';
import { resolveLink, type Link } from '../chain/link.js';
import { checkNames } from '../chain/names.js';
import { isSelected } from '../chain/selection.js';
import { SourceLinks } from '../chain/source-links.js';
import { BUILTINS } from '../policies/index.js';
import { underKey } from '../protocol/errors.js';
import type { Handler, Interceptor } from '../protocol/interceptor.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import type { Catalog, HostedInterceptor, Offer } from '../server/catalog.js';

/**
 * A config's entries as a host offers them: under their `as` names, with their overrides as the declared defaults.
 * Throws a `ConfigError` whose path starts at `entries`.
 */
export function hostedCatalog(entries: readonly ChainEntry[], logger: Logger = silentLogger): Catalog {
  const slots = entries.map((entry, index) =>
    underKey(['entries', index], () => ('source' in entry ? new SourceLinks(entry) : { links: [localLink(entry)] })),
  );
  const sources = slots.filter((slot) => slot instanceof SourceLinks);
  const besides = (own: object): Link[] =>
    slots.flatMap((slot) => (slot === own ? [] : slot.links)).filter((link) => !link.standIn);
  slots.forEach((slot, index) => {
    if (!(slot instanceof SourceLinks)) underKey(['entries', index], () => checkNames(slot.links, besides(slot)));
  });

  let offer: Offer | undefined;
  return {
    current() {
      for (const source of sources) {
        if (!source.refresh((links) => checkNames(links, besides(source)))) continue;
        offer = undefined;
        const reason = source.links[0]?.standIn?.reason();
        if (reason) logger.error({ source: source.entry.source.label, reason }, 'cannot host an interceptor source');
      }
      return (offer ??= offerOf(slots.flatMap(({ links }) => links)));
    },
    settled: async () => void (await Promise.all(sources.map(async ({ entry }) => entry.source.discovery))),
  };
}

/** A host may leave the config, or its required keys, to its callers; each invoke checks the whole. */
function localLink(entry: Exclude<ChainEntry, SourceEntry>): Link {
  const { name } = entry.interceptor;
  // A built-in has state, such as learned schemas. A proxy's clients must not reach the copy that polices them.
  const interceptor = (entry.origin === `builtin: ${name}` && BUILTINS[name]?.()) || entry.interceptor;
  const partial = entry.config
    ? { ...interceptor, configSchema: interceptor.configSchema && { ...interceptor.configSchema, required: [] } }
    : { ...interceptor, checkConfig: () => {} };
  return { ...resolveLink(partial, entry), interceptor };
}

function offerOf(links: readonly Link[]): Offer {
  const hosted = links.filter((link) => !link.standIn).map(hostedOf);
  return { hosted, gap: hosted.length < links.length ? 'An interceptor source is unavailable' : undefined };
}

function hostedOf(link: Link): HostedInterceptor {
  const { name, hooks, mode, priorityHint, allReplies, entry, subjects } = link;
  const declared = { name, hooks, mode, priorityHint, allReplies, failOpen: subjects.active.failOpen };
  return {
    interceptor: { ...link.interceptor, ...declared, handler: handlerOf(link) } as Interceptor,
    config: link.config,
    timeoutMs: entry.overrides?.timeoutMs,
  };
}

function handlerOf(link: Link): Handler<unknown, unknown> {
  const { interceptor } = link;
  const untouched = interceptor.type === 'validation' ? { valid: true } : { modified: false };
  return (invocation, options) => {
    const { event, phase, payload, context } = invocation;
    const tools = context.operation.name === undefined ? [] : [context.operation.name];
    const crossing = { event, label: event, phase, direction: 'receiving', payload, size: 0, tools } as const;
    return isSelected(link, crossing, context, payload)
      ? interceptor.handler({ ...invocation, name: interceptor.name }, options)
      : untouched;
  };
}
