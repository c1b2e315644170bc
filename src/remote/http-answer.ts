import type { Dispatcher } from 'undici';
import { InterceptorFailure } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { withoutBom } from '../wire/lines.js';
import { type Frame, type RequestMessage } from '../wire/message.js';
import { createSseParser } from '../wire/sse.js';
import { answerOf, messagesIn, unreadableAnswer, type Answer } from './channel.js';

interface Expected {
  id: number;
  messageSize: number;
  /** The server asked something on the way to its answer. */
  onRequest(request: RequestMessage): void;
}

const LINGER_MS = 1000;

/** Finds a request's answer in an HTTP response, whether JSON or an event stream. */
export async function readAnswer(response: Dispatcher.ResponseData, expected: Expected): Promise<Answer> {
  const { statusCode: status, headers, body } = response;
  if (status >= 300) {
    const code = await wholeBody(body, 64 * 1024).then(errorCodeIn, () => undefined);
    return { rejection: { status, code } };
  }
  if (String(headers['content-type']).toLowerCase().startsWith('text/event-stream')) return fromStream(body, expected);
  const answer = answerIn(withoutBom(await wholeBody(body, expected.messageSize)), expected);
  if (!answer) throw new InterceptorFailure('bad_result', 'the answer is for another request');
  return answer;
}

async function wholeBody(body: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > limit) throw new InterceptorFailure('bad_result', 'the answer is over limits.messageSize');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

function errorCodeIn(bytes: Buffer): number | undefined {
  const [message] = messagesIn(bytes);
  const error = message?.kind === 'response' ? message.body.error : undefined;
  return isObject(error) && typeof error.code === 'number' ? error.code : undefined;
}

function answerIn(frame: Frame, expected: Expected): Answer | undefined {
  for (const message of messagesIn(frame)) {
    if (message.kind === 'fault') throw unreadableAnswer(message);
    if (message.kind === 'request') expected.onRequest(message);
    // Only an error can have a null id, and on this response it can only be about our request.
    if (message.kind === 'response' && (message.id ?? expected.id) === expected.id) return answerOf(message.body);
  }
  return undefined;
}

function fromStream(body: Dispatcher.ResponseData['body'], expected: Expected): Promise<Answer> {
  return new Promise((resolve, reject) => {
    let linger: NodeJS.Timeout | undefined;
    const events = createSseParser(expected.messageSize, {
      onEvent({ event, data }) {
        if ((event && event !== 'message') || !data || (Buffer.isBuffer(data) && data.length === 0)) return;
        const answer = answerIn(data, expected);
        if (!answer) return;
        resolve(answer);
        // A stream that ends by itself leaves the connection fit for the next request.
        linger ??= setTimeout(() => body.destroy(), LINGER_MS).unref();
      },
    });
    body.on('error', reject).on('close', () => {
      clearTimeout(linger);
      reject(new InterceptorFailure('unreachable', 'the stream ended without an answer'));
    });
    body.on('data', (chunk: Buffer) => {
      try {
        if (!linger) events.push(chunk);
      } catch (error) {
        body.destroy(error as Error);
      }
    });
  });
}
