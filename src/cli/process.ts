import { Writable } from 'node:stream';
import { killAllChildren } from '../child/child.js';
import type { Logger } from '../protocol/logger.js';

/** Resolves at the first SIGINT or SIGTERM. Whatever way the process then exits, its children go with it. */
export function shutdownSignal(): Promise<void> {
  process.once('exit', killAllChildren);
  return new Promise((resolve) => {
    // A repeat changes nothing: MCP clients send SIGTERM soon after EOF, and the log must still be closed.
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve());
  });
}

/** Sends whatever else writes to stdout, such as a module's `console.log`, to stderr. Returns the real stdout. */
export function guardStdout(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  const real = new Writable({
    decodeStrings: false,
    write: (chunk: string | Buffer, _encoding, done) => void write(chunk, done),
  });
  stdout.on('error', (error: Error) => real.destroy(error));
  return real;
}

/** A module's stray rejection or timer must not end every session, or print text that may quote a payload. */
export function containStrayErrors(logger: Logger): void {
  const report = (error: unknown): void => {
    const stack = error instanceof Error ? (error.stack ?? '').slice(String(error).length) : '';
    const frames = stack
      .split('\n')
      .filter((line) => line.startsWith('    at '))
      .map((line) => line.trim());
    logger.error(
      { error: error instanceof Error ? error.constructor.name : typeof error, frames },
      'an error was thrown outside any call',
    );
  };
  process.on('unhandledRejection', report).on('uncaughtException', report);
}
