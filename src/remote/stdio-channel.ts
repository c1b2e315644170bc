import { startChild, type ChildOptions } from '../child/child.js';
import { InterceptorFailure } from '../protocol/errors.js';
import { createLineSplitter } from '../wire/lines.js';
import type { Fault, Message } from '../wire/message.js';
import {
  answerOf,
  messagesIn,
  messageText,
  responseTo,
  unreadableAnswer,
  type Answer,
  type Channel,
  type ChannelOptions,
} from './channel.js';

/** Starts an interceptor server and talks to it over its standard streams. */
export function openStdioChannel(command: ChildOptions, options: ChannelOptions): Channel {
  const { label, logger, messageSize } = options;
  const child = startChild(command);
  const pending = new Map<unknown, (outcome: Answer | Error) => void>();
  let lastId = 0;
  let gone: string | undefined;
  let warned = false;

  const isClogged = (): boolean => child.stdin.writableLength > messageSize;
  const send = (text: string): void => {
    if (child.stdin.writable && !isClogged()) child.stdin.write(`${text}\n`);
  };
  const receive = (message: Message | Fault): void => {
    if (message.kind === 'response') return pending.get(message.id)?.(answerOf(message.body));
    if (message.kind === 'request') return send(responseTo(message));
    if (message.kind !== 'fault') return;
    const settle = pending.get(Number(message.idText));
    if (settle) return settle(unreadableAnswer(message));
    // The line is not logged: a stray print may hold a payload.
    if (!warned) logger.warn({ source: label, reason: message.detail }, 'ignoring unreadable output from a source');
    warned = true;
  };
  const lines = createLineSplitter(messageSize, (line) => messagesIn(line).forEach(receive));
  child.stdout.on('data', (chunk: Buffer) => lines.push(chunk));
  void child.exited.then(({ code, signal, error }) => {
    lines.end();
    gone = error ?? `the command ${signal ? `was ended by ${signal}` : `exited with code ${code}`}`;
    options.onLost(gone);
    for (const settle of pending.values()) settle(new InterceptorFailure('unreachable', gone));
  });

  return {
    request: (method, params, { signal }) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        if (gone || isClogged()) throw new InterceptorFailure('unreachable', gone ?? 'the command is not reading');
        const id = ++lastId;
        const settle = (outcome: Answer | Error): void => {
          pending.delete(id);
          signal.removeEventListener('abort', cancel);
          if (outcome instanceof Error) reject(outcome);
          else resolve(outcome);
        };
        const cancel = (): void => {
          if (method !== 'initialize') send(messageText('notifications/cancelled', { requestId: id }));
          settle(signal.reason instanceof Error ? signal.reason : new Error('cancelled'));
        };
        send(messageText(method, params, id));
        pending.set(id, settle);
        signal.addEventListener('abort', cancel);
      }),
    notify: (method, params) => Promise.resolve(send(messageText(method, params))),
    close: () => child.stop(),
  };
}
