import { LONGEST_TIMER_MS } from '../protocol/clock.js';
import { InterceptorFailure } from '../protocol/errors.js';

/** Runs `work` until it settles, the time is up (a `timeout` failure) or `cancel` aborts. */
export async function boundedRun(
  work: (signal: AbortSignal) => unknown,
  timeoutMs: number,
  cancel: AbortSignal | undefined,
): Promise<unknown> {
  cancel?.throwIfAborted();
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let onCancel = (): void => {};
  try {
    return await new Promise((resolve, reject) => {
      const expire = (): void => {
        reject(new InterceptorFailure('timeout', `no answer within ${timeoutMs} ms`));
        controller.abort(new DOMException('The interceptor timed out', 'TimeoutError'));
      };
      onCancel = () => {
        reject(new Error('cancelled'));
        controller.abort();
      };
      timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
      cancel?.addEventListener('abort', onCancel);
      const startedAt = performance.now();
      Promise.resolve(work(controller.signal)).then(resolve, reject);
      // A handler that blocks the thread cannot be stopped, but its answer is still late.
      if (performance.now() - startedAt > timeoutMs) expire();
    });
  } finally {
    clearTimeout(timer);
    cancel?.removeEventListener('abort', onCancel);
  }
}
