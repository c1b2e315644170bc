import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, McpError, ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { LONGEST_TIMER_MS } from '../protocol/clock.js';
import { InterceptorFailure } from '../protocol/errors.js';
import { IMPLEMENTATION } from '../protocol/version.js';
import type { Channel, ChannelOptions } from './channel.js';

/** Our signals set the deadlines, so the SDK's own is put out of reach. */
const NO_TIMEOUT = LONGEST_TIMER_MS;

/** An SDK client on a transport of the application's choosing. It shakes hands by itself. */
export async function openSdkChannel(
  transport: object,
  options: ChannelOptions,
  signal: AbortSignal,
): Promise<Channel> {
  const client = new Client(IMPLEMENTATION);
  // The SDK does not watch the signal while a transport starts.
  const giveUp = (): void => void client.close().catch(() => {});
  signal.addEventListener('abort', giveUp);
  await client.connect(transport as Transport, { signal }).finally(() => signal.removeEventListener('abort', giveUp));
  client.onclose = () => options.onLost('the transport closed');
  return {
    async request(method, params, { signal }) {
      try {
        return { result: await client.request({ method, params }, ResultSchema, { signal, timeout: NO_TIMEOUT }) };
      } catch (error) {
        signal.throwIfAborted();
        // The SDK reports a closed connection with the SEP's code for a timeout.
        if (error instanceof McpError && (client.transport || error.code !== Number(ErrorCode.ConnectionClosed))) {
          return { rejection: { code: error.code } };
        }
        options.onLost('the transport failed');
        throw new InterceptorFailure('unreachable', 'the transport failed');
      }
    },
    notify: (method, params) => client.notification({ method, params }).catch(() => {}),
    close: () => client.close(),
  };
}
