import type { Settings } from '../config/settings.js';
import { parseListen } from '../config/units.js';
import { ConfigError } from '../protocol/errors.js';
import type { ListenAddress } from '../protocol/settings.js';

/** Where to serve HTTP, if anywhere. `--listen` wins over the config. */
export function listenAddress(flag: string | undefined, settings: Settings): ListenAddress | undefined {
  if (flag === undefined) return settings.listen;
  const listen = parseListen(flag);
  if (!listen) throw new ConfigError('--listen must be HOST:PORT, such as 127.0.0.1:8080');
  return listen;
}
