import { BoundedMap } from '../protocol/bounded-map.js';
import type { Handler, Interceptor, InterceptorConfig } from '../protocol/interceptor.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import { DEFAULT_LIMITS, type RemoteSettings } from '../protocol/settings.js';
import type { InterceptorSource } from '../protocol/source.js';
import { createBreaker, type Breaker } from './breaker.js';
import type { Listing, Offered } from './descriptors.js';
import { dialerFor, labelFor, type Environment, type TransportSettings } from './dialers.js';
import { invoke, type Target } from './invoke.js';
import { Link } from './link.js';

export interface SourceOptions {
  /** Names the source in logs and errors. Default: its command, or its endpoint without the query. */
  label?: string;
  logger?: Logger;
  /** Where a command's `PATH`, `HOME` and the like come from. Default: this process's environment. */
  env?: Environment;
  /** The largest answer, in bytes. Default 64 MiB. */
  messageSize?: number;
  /** Gives each discovery longer than the usual 5 s (10 s for a command). */
  timeoutMs?: number;
}

const MAX_BREAKERS = 1024;

/** Returns at once, with the first discovery running. Throws a `ConfigError` on an endpoint that is not a URL. */
export function openSource(
  settings: RemoteSettings | TransportSettings,
  options: SourceOptions = {},
): InterceptorSource {
  const { label = labelFor(settings), logger = silentLogger, env = process.env } = options;
  const { messageSize = DEFAULT_LIMITS.messageSize, timeoutMs = 0 } = options;
  const dialer = dialerFor(settings, { label, logger, messageSize }, env);
  const link = new Link(dialer, { label, logger, timeoutMs, onDiscovery });
  const listeners = new Set<() => void>();
  // One for each interceptor and config, so that a failing trial in audit mode cannot shut out an active one beside it.
  const breakers = new BoundedMap<string, Breaker>(MAX_BREAKERS);
  let interceptors: Interceptor[] | undefined;
  let unreadable: Listing['unreadable'] = [];

  const shapeFor: Target['shapeFor'] = ({ revision }, { phase }) => {
    const plainPost = dialer.kind === 'endpoint' && revision === undefined;
    return settings.payload ?? (!plainPost ? 'bare' : phase === 'request' ? 'envelope' : 'exchange');
  };

  function breakerFor(name: string, config: InterceptorConfig): Breaker {
    const key = JSON.stringify([name, config]);
    const breaker =
      breakers.get(key) ??
      createBreaker((open) => {
        logger[open ? 'warn' : 'info'](
          { source: label, interceptor: name },
          open ? 'circuit opened' : 'circuit closed',
        );
        if (open) link.checkAlive();
      });
    breakers.set(key, breaker);
    return breaker;
  }

  function present(offered: Offered): Interceptor {
    const target = { ...offered, link, shapeFor };
    const handler: Handler<unknown, unknown> = (invocation, handlerOptions) =>
      breakerFor(offered.descriptor.name, invocation.config).run(() => invoke(target, invocation, handlerOptions));
    return {
      ...offered.descriptor,
      ...(offered.allReplies && { allReplies: true }),
      remote: true,
      handler,
    } as Interceptor;
  }

  function onDiscovery(listing: Listing | undefined): void {
    if (listing) {
      interceptors = listing.offered.map(present);
      unreadable = listing.unreadable;
      breakers.clear();
      logger.info({ source: label, interceptors: interceptors.map(({ name }) => name) }, 'discovered interceptors');
      for (const each of unreadable) logger.warn({ source: label, ...each }, 'cannot read a descriptor');
    }
    for (const listener of listeners) {
      try {
        listener();
      } catch {
        logger.error({ source: label }, 'a listener failed after a discovery');
      }
    }
  }

  return {
    label,
    get interceptors() {
      return interceptors;
    },
    get unreadable() {
      return unreadable;
    },
    get discovery() {
      return link.discovery;
    },
    get failure() {
      return link.failure;
    },
    get circuitOpen() {
      return [...breakers.values()].some((breaker) => breaker.open);
    },
    onChange(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    close: () => link.close(),
  };
}
