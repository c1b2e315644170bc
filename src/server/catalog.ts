import { checkInterceptor } from '../protocol/descriptor.js';
import { ConfigError, underKey } from '../protocol/errors.js';
import type { Interceptor, InterceptorConfig } from '../protocol/interceptor.js';

export interface HostedInterceptor {
  interceptor: Interceptor;
  /** Callers may add to it, but not change it. */
  config?: InterceptorConfig;
  /** The longest run, whatever a caller asks for. */
  timeoutMs?: number;
}

export interface Offer {
  /** An item keeps its identity for as long as it is unchanged. */
  hosted: readonly HostedInterceptor[];
  /** Why `hosted` is incomplete, in words that a caller may see. */
  gap?: string;
}

/** What a host offers, which changes when it relays other servers' interceptors. */
export interface Catalog {
  current(): Offer;
  /** Waits for any discovery in progress. Never rejects. */
  settled(): Promise<void>;
}

/** Throws a `ConfigError` on a bad descriptor or a repeated name. */
export function fixedCatalog(interceptors: readonly Interceptor[]): Catalog {
  const names = new Set<string>();
  const hosted = interceptors.map((interceptor, index) => {
    underKey(['interceptors', index], () => checkInterceptor(interceptor));
    if (names.has(interceptor.name)) {
      throw new ConfigError(`"${interceptor.name}" is used twice`, ['interceptors', index, 'name']);
    }
    names.add(interceptor.name);
    return { interceptor };
  });
  return { current: () => ({ hosted }), settled: () => Promise.resolve() };
}
