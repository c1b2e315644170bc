import { ROOT_CONTEXT } from '@opentelemetry/api';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { LazyContextManager } from '../../src/telemetry/context-manager.js';

const KEY = Symbol('key');
const holding = (value) => ROOT_CONTEXT.setValue(KEY, value);
const afterAwait = (manager, value) =>
  manager.with(holding(value), () => turn().then(() => manager.active().getValue(KEY)));

test('restores the outer context after work returns or throws', () => {
  const manager = new LazyContextManager(false);
  manager.with(holding('outer'), () => {
    expect(manager.bind(holding('inner'), () => manager.active().getValue(KEY))()).toBe('inner');
    expect(() => manager.with(holding('inner'), () => JSON.parse(''))).toThrow(SyntaxError);
    expect(manager.active().getValue(KEY)).toBe('outer');
  });
  expect(manager.active()).toBe(ROOT_CONTEXT);
});

test('follows promises from the start when told to, and otherwise once it has seen one', async () => {
  expect(await afterAwait(new LazyContextManager(true), 'first')).toBe('first');
  const manager = new LazyContextManager(false);
  expect(await afterAwait(manager, 'first')).toBeUndefined();
  expect(await Promise.all([afterAwait(manager, 'a'), afterAwait(manager, 'b')])).toEqual(['a', 'b']);
});
