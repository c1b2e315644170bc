import { expect, onTestFinished, test, vi } from 'vitest';
import { createObserver } from '../../src/telemetry/observer.js';
import { keptLogger, observeCall, step } from './harness.js';

const FAILED = step({ outcome: 'failed', cause: 'error', effect: 'blocked', detail: 'TypeError' });

test.each([
  ['warn', FAILED],
  ['info', step({ outcome: 'violated', effect: 'blocked' })],
  ['debug', step({ outcome: 'violated', effect: 'would_block' })],
  ['debug', step()],
])("logs at %s with the step's ids", (level, record) => {
  const logger = keptLogger();
  const { operation, scope } = observeCall(createObserver({ logger }), { record });
  const ids = { trace_id: operation.traceId, span_id: scope.spanId };
  expect(logger.lines).toMatchObject([{ level, ...ids, interceptor: 'guard', detail: record.detail }]);
});

test('limits repeated warnings, and says how many it left out', () => {
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const logger = keptLogger();
  const observer = createObserver({ logger });
  for (let run = 0; run < 100; run++) observeCall(observer, { record: FAILED });
  observeCall(observer, { record: { ...FAILED, cause: 'timeout' } });
  expect(logger.lines).toHaveLength(11);
  clock.mockReturnValue(10_000);
  observeCall(observer, { record: FAILED });
  expect(logger.lines.at(-1).suppressed).toBe(90);
});

test('survives a logger that throws', () => {
  const fail = () => {
    throw new Error('closed');
  };
  const observer = createObserver({ logger: { debug: fail, info: fail, warn: fail, error: fail } });
  expect(() => observeCall(observer, { record: FAILED })).not.toThrow();
  expect(() => observer.refusal({ reason: 'limit', detail: 'limits.depth' })).not.toThrow();
});
