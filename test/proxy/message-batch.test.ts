import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { MessageBatch } from '../../src/proxy/message-batch.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

function setUp() {
  const happened = [];
  const together = (work) => (work(), happened.push('write'));
  const logger = { error: vi.fn() };
  const batch = new MessageBatch({ engine: { together }, logger });
  const relay = (name, check = () => {}) =>
    batch.arrive(
      () => {
        check();
        happened.push(`check ${name}`);
        batch.depart(() => happened.push(`send ${name}`));
      },
      () => batch.depart(() => happened.push(`fail ${name}`)),
    );
  return { batch, happened, logger, relay };
}

test('the messages of one turn share a write, and are sent after it in order', async () => {
  const { batch, happened, relay } = setUp();
  relay('a');
  relay('b');
  await nextTurn();
  batch.depart(() => happened.push('send late'));
  expect(happened).toEqual(['check a', 'check b', 'write', 'send a', 'send b', 'send late']);
});

test('a slow check ends its batch', async () => {
  const { happened, relay } = setUp();
  relay('slow', () => vi.advanceTimersByTime(50));
  relay('next');
  await nextTurn();
  expect(happened).toEqual(['check slow', 'write', 'send slow', 'check next', 'write', 'send next']);
});

test('a fault fails its own message only, and its text is not logged', async () => {
  const { batch, happened, logger, relay } = setUp();
  const fault = () => {
    throw new TypeError('desk@example.test');
  };
  relay('a', fault);
  batch.arrive(() => batch.depart(fault, fault));
  relay('b');
  await nextTurn();
  expect(happened).toEqual(['check b', 'write', 'fail a', 'send b']);
  expect(logger.error.mock.calls.map(([fields]) => fields)).toEqual(Array(3).fill({ error: 'TypeError' }));
});
