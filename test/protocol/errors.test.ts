import { expect, test, vi } from 'vitest';
import { ConfigError, InterceptorFailure } from '../../src/protocol/errors.js';

test.each([
  ['ConfigError', ConfigError],
  ['InterceptorFailure', InterceptorFailure],
])('%s knows the instances of another copy of itself, and a subclass only its own', async (name, Parent) => {
  vi.resetModules();
  const Copy = (await import('../../src/protocol/errors.js'))[name];
  class Child extends Parent {}
  expect(Copy).not.toBe(Parent);
  const kindsOf = (Kind) => [Parent, Child].map((Other) => new Kind('error', []) instanceof Other);
  expect([Parent, Copy, Child].map(kindsOf)).toEqual([
    [true, false],
    [true, false],
    [true, true],
  ]);
});
