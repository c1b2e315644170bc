import type { Observer } from '../chain/observer.js';
import { silentLogger, type Logger } from '../protocol/logger.js';
import { addReader } from './gauges.js';
import { ObservedOperation } from './operation-scope.js';
import { Recorder } from './recorder.js';

/** Turns a chain's records into spans, metrics and log lines, for whichever SDK is registered when they happen. */
export function createObserver({ logger = silentLogger }: { logger?: Logger } = {}): Observer {
  const recorder = new Recorder(logger);

  function safely<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      recorder.fault(error);
      return undefined;
    }
  }

  return {
    operation: (start) => new ObservedOperation(recorder, start),
    policy: (record) => safely(() => recorder.policy(record)),
    refusal: (record) => safely(() => recorder.refusal(record)),
    count: (incident) => safely(() => recorder.metrics.incident(incident)),
    watch(read) {
      const readSafely = () => safely(read);
      addReader(readSafely);
      return () => recorder.metrics.gauges.removeReader(readSafely);
    },
  };
}
