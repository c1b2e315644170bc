import { PassThrough, Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readBody } from '../../src/http/body.js';

const bytes = Buffer.from(Array.from({ length: 20_000 }, (_, index) => index % 251));
const inChunksOf = (size) =>
  Readable.from(
    Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) => bytes.subarray(n * size, (n + 1) * size)),
  );

test.each([7, 5000, 20_000])('a body at the limit is whole, in chunks of %d', async (size) => {
  expect(await readBody(inChunksOf(size), 20_000)).toEqual({ kind: 'whole', bytes });
});

test.each([
  [7, 100],
  [7, 19_999],
  [5000, 6000],
  [20_000, 1],
])('an oversized body keeps its edges, in chunks of %d with a limit of %d', async (size, limit) => {
  const [head, tail] = [bytes.subarray(0, 4096), bytes.subarray(-4096)];
  expect(await readBody(inChunksOf(size), limit)).toEqual({ kind: 'oversized', head, tail });
});

test('a caller that leaves, before or during the read, is not a body', async () => {
  const request = new PassThrough();
  const reading = readBody(request, 10);
  request.write('half');
  request.destroy(new Error('reset'));
  expect(await reading).toEqual({ kind: 'aborted' });
  expect(await readBody(request, 10)).toEqual({ kind: 'aborted' });
});

test('an oversized body that never ends is refused without its tail', async () => {
  const request = new PassThrough();
  request.write(bytes);
  expect(await readBody(request, 10)).toEqual({
    kind: 'oversized',
    head: bytes.subarray(0, 4096),
    tail: Buffer.alloc(0),
  });
});
