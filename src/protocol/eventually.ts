/** A value now, or a promise of one. Most crossings never wait, and so never pay for a promise. */
export type Eventually<T> = T | Promise<T>;

/** Straight-line code that may have to wait: use `yield* wait(x)` for `await x`, and run it with `drive`. */
export type Steps<T> = Generator<Promise<unknown>, T, unknown>;

export function* wait<T>(value: Eventually<T>): Steps<T> {
  return value instanceof Promise ? ((yield value) as T) : value;
}

/** Runs `steps` synchronously for as long as it can. */
export function drive<T>(steps: Steps<T>, next = steps.next()): Eventually<T> {
  if (next.done) return next.value;
  return next.value.then(
    (value) => drive(steps, steps.next(value)),
    (error: unknown) => drive(steps, steps.throw(error)),
  );
}

export function allOf<T>(values: Eventually<T>[]): Eventually<T[]> {
  return values.some((value) => value instanceof Promise) ? Promise.all(values as Promise<T>[]) : (values as T[]);
}

/** Waits for `promise`, but no longer than `ms`. */
export async function within(ms: number, promise: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await Promise.race([promise, new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  } finally {
    clearTimeout(timer);
  }
}
