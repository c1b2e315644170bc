import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createLineSplitter } from '../wire/lines.js';
import type { Responder } from './responder.js';

export interface Front {
  /** Settles when the caller has gone, on a front that has only one. */
  readonly ended?: Promise<void>;
  /** Stops accepting, and gives the calls in flight up to `graceMs`. */
  close(graceMs: number): Promise<void>;
}

export function serveStdio(responder: Responder, input: Readable, output: Writable, messageSize: number): Front {
  const owed = new Set<Promise<void>>();
  const caller = { scope: 'stdio' };
  let open = true;
  const lines = createLineSplitter(messageSize, (line) => {
    const answered = responder.respond(line, caller).then((response) => {
      owed.delete(answered);
      if (response && !output.write(`${response.text}\n`)) input.pause();
    });
    owed.add(answered);
  });
  output.on('drain', () => open && input.resume());
  input.on('data', (chunk: Buffer) => lines.push(chunk)).on('end', () => lines.end());
  return {
    ended: new Promise((resolve) => {
      input.on('end', resolve).on('error', () => resolve());
      output.on('error', () => resolve());
    }),
    async close(graceMs) {
      open = false;
      input.pause();
      await Promise.race([Promise.all(owed), sleep(graceMs, undefined, { ref: false })]);
    },
  };
}
