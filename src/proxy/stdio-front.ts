import type { Readable, Writable } from 'node:stream';
import { Boundary } from '../boundary/boundary.js';
import type { BoundaryContext } from '../boundary/context.js';
import type { Caller, Outgoing, Route } from '../boundary/exchange.js';
import { within } from '../protocol/eventually.js';
import { spliceValue } from '../wire/splice.js';
import { ChildLink } from './child-link.js';
import type { Congestion } from './flow.js';
import { HttpClient } from './http-client.js';
import { HttpLink } from './http-link.js';
import { LineWriter, readLines } from './line-stream.js';
import type { Proxy, Upstream } from './settings.js';

const FLUSH_MS = 1000;
/** How long a client whose upstream has gone may still ask, and be told why. */
const LAST_WORDS_MS = 300;

export interface StdioFront {
  input: Readable;
  output: Writable;
  caller: Caller;
}

/** One client on our own stdio, and its one upstream. */
export async function startStdioProxy(
  context: BoundaryContext,
  { input, output, caller }: StdioFront,
  upstream: Upstream,
): Promise<Proxy> {
  const boundary = new Boundary(context);
  const writer = new LineWriter(output);
  const fromServer: Route = {
    caller,
    forward: (outgoing) => writer.write(withCallersId(outgoing)),
    answer: (text) => link.send(text),
  };
  const fromClient: Route = {
    caller,
    forward: (outgoing) => link.send(outgoing.text, outgoing),
    answer: (text) => writer.write(text),
  };
  const congestion = (): Congestion => writer.congestion() ?? boundary.congestion('server');
  // Between two pipes every message leaves through a LineWriter, after the chunk's audit events have been written.
  const aroundChunk = 'url' in upstream ? undefined : (work: () => void) => context.engine.together(work);
  const link: Pick<HttpLink, 'send' | 'congestion' | 'ended' | 'stop'> =
    'url' in upstream
      ? new HttpLink(await HttpClient.open(upstream, context.limits), boundary, fromServer, congestion)
      : new ChildLink(upstream, context, {
          onMessage: (message) => void boundary.receive('server', message, fromServer),
          congestion,
          aroundChunk,
        });

  let lastChecks: Promise<unknown> | undefined;
  const checking = new Set<Promise<unknown>>();
  const onMessage = (message: Parameters<Boundary['receive']>[1]): void => {
    const handled = boundary.receive('client', message, fromClient);

    if (!(handled instanceof Promise)) return;
    checking.add(handled);
    void handled.then(() => checking.delete(handled));
  };
  const inputEnded = readLines(input, context.limits, {
    onMessage,
    aroundChunk,
    congestion: () => link.congestion() ?? writer.congestion() ?? boundary.congestion('client'),
  }).then(() => {
    for (const exchange of boundary.exchanges.of('server')) exchange.fail('The client has left');
    // The server sees the end of its input when it would have without us: after the client's last message.
    lastChecks = Promise.all(checking).then(() => link instanceof ChildLink && link.endInput());
  });
  const outputBroken = new Promise<void>((resolve) => output.on('error', () => resolve())).then(() =>
    boundary.disconnect('client', 'The client has left'),
  );
  let failure: string | undefined;
  let stopping = false;
  const upstreamEnded = link.ended.then(({ why, failed }) => {
    if (!stopping && (failed || (!lastChecks && !context.draining))) failure = why;

    boundary.disconnect('server', why);
  });

  return {
    ended: Promise.race([inputEnded, outputBroken, upstreamEnded.then(() => within(LAST_WORDS_MS, inputEnded))]),
    failure: () => failure,
    async drain(graceMs) {
      const flushed = within(
        graceMs,
        Promise.all([lastChecks, boundary.order.server.aheadOfAll()] as Promise<unknown>[]),
      );
      await Promise.all([context.drain(graceMs), flushed]);
    },
    async close() {
      // A child that fails just as the client leaves has still failed; one that we have to stop has not.
      if (link instanceof ChildLink && lastChecks) await within(LAST_WORDS_MS, upstreamEnded);
      stopping = true;
      await link.stop();
      writer.flush();
      await within(FLUSH_MS, new Promise((resolve) => output.end(resolve)));
    },
  };
}

/** An HTTP error may lack the call's id, and a client on stdio has no other way to match it to its call. */
function withCallersId({ text, message, exchange }: Outgoing): string {
  return exchange && message.kind === 'response' && message.id !== exchange.id
    ? spliceValue(text, ['id'], exchange.idText)
    : text;
}
