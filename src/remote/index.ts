import type { RemoteSettings } from '../protocol/settings.js';
import type { InterceptorSource } from '../protocol/source.js';
import type { TransportSettings } from './dialers.js';
import { openSource, type SourceOptions } from './source.js';

export type { PayloadShape, RemoteSettings } from '../protocol/settings.js';
export type { InterceptorSource } from '../protocol/source.js';
export type { TransportSettings } from './dialers.js';
export type { SourceOptions } from './source.js';

/**
 * Connects to an interceptor server and waits for the first discovery. A server that is down is no error: the source
 * has a `failure`, keeps trying, and until then fails in a chain as its entry's `failOpen` says.
 */
export async function connectInterceptors(
  settings: RemoteSettings | TransportSettings,
  options: SourceOptions = {},
): Promise<InterceptorSource> {
  const source = openSource(settings, options);
  await source.discovery;
  return source;
}
