import { ConfigError, InterceptorFailure } from '../protocol/errors.js';
import { findWidening, onBothPhases } from '../protocol/hooks.js';
import type { Interceptor } from '../protocol/interceptor.js';
import type { SourceEntry } from './entry.js';
import { resolveLink, type Link } from './link.js';
import { pickInterceptors } from './names.js';

/** A source's place in a chain. It is never a gap: what cannot be used fails under the entry's own policy. */
export class SourceLinks {
  links: readonly Link[];
  private seen: readonly Interceptor[] | undefined;
  private spoiled = false;

  constructor(readonly entry: SourceEntry) {
    const { source } = entry;
    const reason = (): string => source.failure?.reason ?? 'it has not answered yet';
    this.links = [
      {
        ...this.standIn(() => new InterceptorFailure(source.failure?.cause ?? 'timeout', reason())),
        standIn: { awaited: true, reason, discovery: () => source.discovery },
      },
    ];
  }

  /** Takes up a new discovery, if there is one. `vet` throws a `ConfigError` on links that do not fit the chain. */
  refresh(vet: (links: readonly Link[]) => void): boolean {
    const { interceptors } = this.entry.source;
    if (this.spoiled || interceptors === this.seen || interceptors === undefined) return false;
    const earlier = this.seen && this.links;
    this.seen = interceptors;
    try {
      const links = this.pick(interceptors).map((interceptor) => resolveLink(interceptor, this.entry));
      earlier?.forEach((before) => checkNoWeaker(before, links));
      vet(links);
      this.links = links;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      this.spoil(earlier ?? this.links, error.message);
    }
    return true;
  }

  private pick(offered: readonly Interceptor[]): readonly Interceptor[] {
    const { name, source } = this.entry;
    const picked = pickInterceptors(offered, this.entry);
    if (picked.length > 0) return picked;
    const unreadable = source.unreadable.find((descriptor) => name === undefined || descriptor.name === name);
    if (unreadable) throw new ConfigError(`its descriptor cannot be read: ${unreadable.reason}`);
    throw new ConfigError(`the source offers no interceptor${name === undefined ? '' : ` named ${name}`}`);
  }

  /** Keeps the hooks and policy of `links`, and fails every run until the chain is rebuilt. */
  private spoil(links: readonly Link[], reason: string): void {
    this.spoiled = true;
    const handler = (): never => {
      throw new InterceptorFailure('bad_result', reason);
    };
    this.links = links.map((link) => ({
      ...link,
      interceptor: { ...link.interceptor, handler },
      standIn: { awaited: false, reason: () => reason, discovery: () => undefined },
    }));
  }

  private standIn(failure: () => InterceptorFailure): Link {
    const { name, type = 'validation', source, overrides } = this.entry;
    const handler = (): never => {
      throw failure();
    };
    const hooks = overrides?.hooks ?? onBothPhases(['*']);
    return resolveLink({ name: name ?? source.label, type, hooks, remote: true, handler }, this.entry);
  }
}

function checkNoWeaker(before: Link, links: readonly Link[]): void {
  const now = links.find((link) => link.name === before.name);
  const weaker =
    now?.interceptor.type !== before.interceptor.type ||
    findWidening(now.hooks, before.hooks) !== undefined ||
    (now.mode === 'audit' && before.mode === 'active') ||
    (now.subjects.active.failOpen && !before.subjects.active.failOpen);
  if (weaker) throw new ConfigError(`${before.name} is now missing, or declared weaker than before`);
}
