// Back-pressure: a reader pauses while the writer that it feeds is far behind.
import type { Writable } from 'node:stream';

/** Settles when there is room again. Undefined when there is room now. */
export type Congestion = Promise<unknown> | undefined;

const HIGH_WATER_BYTES = 4 * 1024 * 1024;
const draining = new WeakMap<object, Promise<void>>();

export function congestionOf(stream: Pick<Writable, 'writableLength' | 'destroyed' | 'on' | 'off'>): Congestion {
  if (stream.writableLength < HIGH_WATER_BYTES || stream.destroyed) return undefined;
  let drained = draining.get(stream);
  if (!drained) {
    drained = new Promise((resolve) => {
      const done = (): void => {
        stream.off('drain', done).off('close', done);
        draining.delete(stream);
        resolve();
      };
      stream.on('drain', done).on('close', done);
    });
    draining.set(stream, drained);
  }
  return drained;
}

/** Call after each chunk. */
export function throttle(source: { pause(): unknown; resume(): unknown }, congestion: () => Congestion): void {
  const wait = congestion();
  if (!wait) return;
  source.pause();
  void wait.then(() => {
    source.resume();
    throttle(source, congestion);
  });
}
