import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ConfigError } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';
import type { ListenAddress } from '../protocol/settings.js';

export interface Listener {
  /** Ends in `/mcp`, and has the real port. */
  readonly url: string;
  /** Stops accepting at once, lets responses finish for up to `graceMs`, then cuts what is left. */
  close(graceMs?: number): Promise<void>;
}

const REASONS: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is in use',
  EACCES: 'permission denied',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'the host name is unknown',
};

/** Throws a `ConfigError` when the address cannot be had. */
export async function listen(address: ListenAddress, handler: RequestListener, logger: Logger): Promise<Listener> {
  const bare = address.host.replace(/^\[|\]$/g, '');
  const host = bare.includes(':') ? `[${bare}]` : bare;
  // Longer than a load balancer's usual 60 s, so that it never sends on a connection that we are closing.
  const server = createServer({ keepAliveTimeout: 65_000, noDelay: true }, handler);
  try {
    await once(server.listen(address.port, bare), 'listening');
  } catch (error) {
    const { code = 'unknown error' } = error as NodeJS.ErrnoException;
    throw new ConfigError(`cannot listen on ${host}:${address.port}: ${REASONS[code] ?? code}`);
  }
  server.on('error', ({ code }: NodeJS.ErrnoException) => logger.error({ code }, 'could not accept a connection'));
  const url = `http://${host}:${(server.address() as AddressInfo).port}/mcp`;
  logger.info({ url }, 'listening');

  return {
    url,
    close: (graceMs = 5000) =>
      new Promise((resolve) => {
        const sweep = setInterval(() => server.closeIdleConnections(), 25);
        const deadline = setTimeout(() => server.closeAllConnections(), graceMs);
        server.close(() => {
          clearInterval(sweep);
          clearTimeout(deadline);
          resolve();
        });
      }),
  };
}
