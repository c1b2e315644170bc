// kafkajs, made fit for a sidecar: silent on stdout, still when idle, and stoppable at once.
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import kafkajs, { type ISocketFactory, type Kafka, type SASLOptions } from 'kafkajs';
import type { KafkaTarget } from './target.js';
import { tuneKafkajs } from './tuning.js';

tuneKafkajs();

export interface Client {
  kafka: Kafka;
  /** Settles as `work` does, or rejects as soon as the client is destroyed. */
  guard<T>(work: Promise<T>): Promise<T>;
  /** Drops every connection, and refuses new ones. */
  destroy(reason?: string): void;
}

export function createClient(
  { brokers, ssl, sasl }: KafkaTarget,
  retries: number,
  enforceRequestTimeout = true,
): Client {
  const sockets = new Set<Socket>();
  const waiting = new Set<(error: Error) => void>();
  let destroyed: string | undefined;
  const closedError = (): Error => new Error(destroyed);

  const socketFactory: ISocketFactory = ({ host, port, onConnect }) => {
    if (destroyed) throw closedError();
    const socket = ssl
      ? connectTls({ host, port, ...(!isIP(host) && { servername: host }), ...ssl }, onConnect)
      : connect({ host, port }, onConnect);
    sockets.add(socket);
    return socket
      .setKeepAlive(true, 60_000)
      .setNoDelay()
      .once('close', () => sockets.delete(socket));
  };

  return {
    kafka: new kafkajs.Kafka({
      clientId: 'sightline',
      brokers,
      ssl: ssl !== undefined,
      sasl: sasl as SASLOptions | undefined,
      socketFactory,
      connectionTimeout: 5000,
      enforceRequestTimeout,
      retry: { retries, initialRetryTime: 100, maxRetryTime: 2000 },
      logLevel: kafkajs.logLevel.NOTHING,
      logCreator: () => () => {},
    }),
    guard: (work) =>
      new Promise((resolve, reject) => {
        waiting.add(reject);
        void work.then(resolve, reject).finally(() => waiting.delete(reject));
        if (destroyed) reject(closedError());
      }),
    destroy(reason = 'the Kafka client was closed') {
      destroyed ??= reason;
      for (const reject of waiting) reject(closedError());
      // With an error, so that kafkajs clears its own timers.
      for (const socket of sockets) socket.destroy(closedError());
    },
  };
}

function rootOf(error: unknown): unknown {
  const { cause, errors } = (error ?? {}) as { cause?: unknown; errors?: unknown[] };
  const inner = cause ?? errors?.[0];
  return inner instanceof Error ? rootOf(inner) : error;
}

/** The protocol's name for an error, such as `MESSAGE_TOO_LARGE`. */
export function kafkaErrorType(error: unknown): string | undefined {
  return (rootOf(error) as { type?: string } | undefined)?.type;
}

export function describeKafkaError(error: unknown): string {
  const root = rootOf(error);
  return root instanceof Error ? root.message : String(root);
}
