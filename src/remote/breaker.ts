import {
  BrokenCircuitError,
  circuitBreaker,
  CircuitState,
  ConsecutiveBreaker,
  ExponentialBackoff,
  handleWhen,
  noJitterGenerator,
} from 'cockatiel';
import { InterceptorFailure } from '../protocol/errors.js';

export interface Breaker {
  readonly open: boolean;
  /** Fails at once, with the cause `circuit_open`, while the circuit is open. */
  run<T>(work: () => Promise<T>): Promise<T>;
}

/** A failure that belongs to one call, such as its size. A caller must not be able to open the circuit with those. */
export class CallRefused extends InterceptorFailure {}

const FAILURES_IN_A_ROW = 5;

/** Opens after failures in a row, then lets one call through now and then until one succeeds. */
export function createBreaker(onChange: (open: boolean) => void): Breaker {
  const policy = circuitBreaker(
    handleWhen((error) => error instanceof InterceptorFailure && !(error instanceof CallRefused)),
    {
      breaker: new ConsecutiveBreaker(FAILURES_IN_A_ROW),
      halfOpenAfter: new ExponentialBackoff({ initialDelay: 1000, maxDelay: 8000, generator: noJitterGenerator }),
    },
  );
  policy.onBreak(() => onChange(true));
  policy.onReset(() => onChange(false));
  const refusal = (): Error => new InterceptorFailure('circuit_open', `it failed ${FAILURES_IN_A_ROW} times in a row`);
  return {
    get open() {
      return policy.state !== CircuitState.Closed;
    },
    async run(work) {
      // The library would make these calls wait for the probe, which may be a whole timeout away.
      if (policy.state === CircuitState.HalfOpen) throw refusal();
      try {
        return await policy.execute(work);
      } catch (error) {
        throw error instanceof BrokenCircuitError ? refusal() : error;
      }
    },
  };
}
