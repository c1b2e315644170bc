import { ExportResultCode } from '@opentelemetry/core';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { MAX_EXPORTS_IN_FLIGHT, SpanQueue } from '../../src/telemetry/span-queue.js';

/** A queue of 100, in batches of 10, whose exports stay open until the test answers them. */
function heldQueue(env = {}) {
  const open = [];
  const dropped = { queue_full: 0, export_failed: 0 };
  const exporter = { export: (spans, done) => open.push({ size: spans.length, done }), shutdown: async () => {} };
  const sizes = {
    OTEL_BSP_MAX_QUEUE_SIZE: '100',
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '10',
    OTEL_BSP_SCHEDULE_DELAY: '600000',
  };
  const queue = new SpanQueue(exporter, { ...sizes, ...env }, (reason, count) => (dropped[reason] += count));
  const end = (count, traceFlags = 1) => {
    for (let n = 0; n < count; n++) queue.onEnd({ spanContext: () => ({ traceFlags }) });
  };
  const answer = (code) => open.splice(0).forEach(({ done }) => done({ code }));
  return { queue, exporter, open, dropped, end, answer };
}

test('sends full batches side by side, after the call has moved on', async () => {
  const { open, end } = heldQueue();
  end(35);
  end(20, 0);
  expect(open).toEqual([]);
  await turn();
  expect(open.map(({ size }) => size)).toEqual([10, 10, 10]);
});

test('sends a part of a batch after the delay', async () => {
  const { open, end } = heldQueue({ OTEL_BSP_SCHEDULE_DELAY: '5' });
  end(3);
  await vi.waitFor(() => expect(open).toMatchObject([{ size: 3 }]));
});

test('holds a bounded number of spans, counts the rest, and goes on when exports end', async () => {
  const { queue, open, dropped, end, answer } = heldQueue();
  for (let round = 0; round < 20; round++) await turn(end(50));
  const sending = 10 * MAX_EXPORTS_IN_FLIGHT;
  expect([queue.pending, dropped.queue_full]).toEqual([sending + 100, 1000 - sending - 100]);
  answer(ExportResultCode.FAILED);
  await turn();
  expect([dropped.export_failed, open.length]).toEqual([sending, 10]);
});

test('a flush waits for exports that were already on their way', async () => {
  const { queue, open, end, answer } = heldQueue();
  await turn(end(12));
  const flushed = vi.fn();
  const flush = queue.forceFlush().then(flushed);
  open.pop().done({ code: ExportResultCode.SUCCESS });
  await turn();
  expect(flushed).not.toHaveBeenCalled();
  answer(ExportResultCode.SUCCESS);
  await flush;
  expect(queue.pending).toBe(0);
});

test('counts a batch that the exporter throws on', async () => {
  const { queue, exporter, dropped, end } = heldQueue();
  exporter.export = () => JSON.parse('');
  end(4);
  await queue.shutdown();
  expect(dropped.export_failed).toBe(4);
});
