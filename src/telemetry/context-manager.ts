import { ROOT_CONTEXT, type Context, type ContextManager } from '@opentelemetry/api';
import { AsyncLocalStorage } from 'node:async_hooks';

/**
 * Keeps the context in a variable until some work returns a promise, and only then follows promises. On Node 20,
 * AsyncLocalStorage taxes every promise in the process from its first use.
 */
export class LazyContextManager implements ContextManager {
  #current = ROOT_CONTEXT;
  #storage: AsyncLocalStorage<Context> | undefined;

  constructor(followPromises: boolean) {
    if (followPromises) this.#storage = new AsyncLocalStorage();
  }

  active(): Context {
    return this.#storage?.getStore() ?? this.#current;
  }

  with<Args extends unknown[], Work extends (...args: Args) => ReturnType<Work>>(
    context: Context,
    work: Work,
    self?: ThisParameterType<Work>,
    ...args: Args
  ): ReturnType<Work> {
    if (this.#storage) return this.#storage.run(context, () => work.apply(self, args));
    const previous = this.#current;
    this.#current = context;
    try {
      const result = work.apply(self, args);
      if ((result as unknown) instanceof Promise) this.#storage ??= new AsyncLocalStorage();
      return result;
    } finally {
      this.#current = previous;
    }
  }

  bind<Target>(context: Context, target: Target): Target {
    if (typeof target !== 'function') return target;
    const work = target as (...args: unknown[]) => unknown;
    const enter = (self: unknown, args: unknown[]) => this.with(context, work, self, ...args);
    return function (this: unknown, ...args: unknown[]) {
      return enter(this, args);
    } as Target;
  }

  enable(): this {
    return this;
  }

  disable(): this {
    this.#storage?.disable();
    return this;
  }
}
