// A boundary with both of its sides in the test's hands.
import { Boundary } from '../../src/boundary/boundary.js';
import { BoundaryContext } from '../../src/boundary/context.js';
import { createEngine } from '../../src/chain/engine.js';
import { createObserver } from '../../src/telemetry/observer.js';
import { parseMessage } from '../../src/wire/message.js';
import { entriesOf, memorySink } from './interceptors.js';

export function boundaryWith(list, { caller = {}, stateless = false, audit = memorySink(), ...options } = {}) {
  const engine = createEngine({ entries: entriesOf(list), observer: createObserver(), audit, logger: options.logger });
  const boundary = new Boundary(new BoundaryContext({ engine, ...options }), stateless);
  const texts = { client: [], server: [] };
  const sender =
    (from, to) =>
    (message, route = {}) =>
      boundary.receive(
        from,
        parseMessage(typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message }), 256),
        {
          caller,
          forward: ({ text }) => texts[to].push(text),
          answer: (text) => texts[from].push(text),
          ...route,
        },
      );
  return {
    engine,
    boundary,
    audit,
    /** What each side has received, as text. */
    texts,
    fromClient: sender('client', 'server'),
    fromServer: sender('server', 'client'),
    atClient: () => texts.client.map((text) => JSON.parse(text)),
    atServer: () => texts.server.map((text) => JSON.parse(text)),
  };
}

export const toolCall = (id, name = 'echo', args = {}, extra = {}) => ({
  id,
  method: 'tools/call',
  params: { name, arguments: args, ...extra },
});
export const textResult = (text) => ({ content: [{ type: 'text', text }] });
