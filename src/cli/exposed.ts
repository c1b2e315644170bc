import type { LocalMethods } from '../boundary/context.js';
import type { ChainEntry } from '../chain/entry.js';
import { INTERCEPTORS_CAPABILITY, INVOKE_METHODS, LIST_METHODS } from '../protocol/hooks.js';
import type { Logger } from '../protocol/logger.js';
import { createInterceptorHost, type InterceptorHost } from '../server/host.js';
import { hostedCatalog } from './hosted.js';

/** Lets the proxy's clients list and invoke its interceptors. `entries` gives the current ones, across reloads. */
export function exposeInterceptors(entries: () => readonly ChainEntry[], logger: Logger): LocalMethods {
  const hosts = new WeakMap<object, InterceptorHost>();
  const host = (): InterceptorHost => {
    const current = hosts.get(entries()) ?? createInterceptorHost(hostedCatalog(entries(), logger), { logger });
    hosts.set(entries(), current);
    return current;
  };
  return {
    capability: () => host().capabilities().extensions[INTERCEPTORS_CAPABILITY],
    handles: (method) => LIST_METHODS.has(method) || INVOKE_METHODS.has(method),
    call: (method, params, options) =>
      LIST_METHODS.has(method) ? host().list(params) : host().invoke(params, options),
  };
}
