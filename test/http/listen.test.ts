import { expect, test } from 'vitest';
import { listen } from '../../src/http/listen.js';
import { silentLogger } from '../../src/protocol/logger.js';

const host = '127.0.0.1';

test('a port in use is a clear error', async () => {
  const first = await listen({ host, port: 0 }, () => {}, silentLogger);
  const port = Number(new URL(first.url).port);
  await expect(listen({ host, port }, () => {}, silentLogger)).rejects.toThrow(`${host}:${port}: the port is in use`);
  await first.close();
});

test('closing lets a response finish, and cuts one that never does', async () => {
  const responses = new Map();
  const listener = await listen(
    { host, port: 0 },
    (request, response) => responses.set(request.url, response),
    silentLogger,
  );
  const answers = Promise.allSettled(['?a', '?b'].map(async (query) => (await fetch(listener.url + query)).text()));
  await expect.poll(() => responses.size, { timeout: 10_000 }).toBe(2);
  const closed = listener.close(500);
  responses.get('/mcp?a').end('done');
  await closed;
  expect(await answers).toMatchObject([{ value: 'done' }, { status: 'rejected' }]);
});
