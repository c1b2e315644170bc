import type { FailureCause } from './errors.js';
import type { Interceptor } from './interceptor.js';

/** Interceptors that live in another process, and so may appear late or change. */
export interface InterceptorSource {
  /** Names the source in logs and stands in for its interceptors until it answers. Holds no secret. */
  readonly label: string;
  /** What the last successful discovery found; undefined before the first. A new array after each. */
  readonly interceptors: readonly Interceptor[] | undefined;
  /** Descriptors in that discovery that could not be read. */
  readonly unreadable: readonly { name?: string; reason: string }[];
  /** Set while a discovery runs. Never rejects. */
  readonly discovery: Promise<void> | undefined;
  /** Why the last discovery failed, if it did. The reason holds no secret. */
  readonly failure: { cause: FailureCause; reason: string } | undefined;
  readonly circuitOpen: boolean;
  /** Calls `listener` after each discovery, good or bad, before `discovery` settles. Returns the way to stop. */
  onChange(listener: () => void): () => void;
  close(): Promise<void>;
}
