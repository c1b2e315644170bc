import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { textResult, toolCall } from '../support/boundary.js';
import { startProxy, until } from '../support/cli.js';
import { modernCall, modernMeta, MODERN, open, post, rpc, startHttpProxy, startUpstream } from '../support/http.js';
import { sleep } from '../support/interceptors.js';

const ADDRESS = 'desk@example.test';
const redacting = { interceptors: [{ builtin: 'pii-redactor' }] };
const tools = [
  { name: 'send', inputSchema: { type: 'object', properties: { to: { type: 'string', 'x-mcp-header': 'To' } } } },
];

describe('HTTP in front of HTTP', () => {
  test('an event with CRLF and two data lines, sent a byte at a time, is intercepted once', async () => {
    const upstream = await startUpstream(async ({ stream, response }) => {
      stream();
      for (const byte of `: hello\r\n\r\nid: 5\r\ndata: {"jsonrpc":"2.0","id":1,\r\ndata: "result":${JSON.stringify(textResult(ADDRESS))}}\r\n\r\n`) {
        response.write(byte);
        await sleep(1);
      }
      response.end();
    });
    const proxy = await startHttpProxy({ upstream: upstream.url, config: redacting });
    const reply = await post(proxy.mcp, toolCall(1));
    expect(reply.messages()).toMatchObject([{ id: 1, result: textResult('[EMAIL]') }]);
    expect(reply.body).toMatch(/^: hello\n\nid: 5\n/);
    expect(proxy.events('decision').map(({ phase }) => phase)).toEqual(['request', 'response']);
  });

  test.each([false, true])('one bad event does not switch interception off (gzip: %s)', async (gzip) => {
    const upstream = await startUpstream(({ stream, response }) => {
      const events = [
        rpc({ method: 'notifications/message' }),
        'not-json',
        rpc({ id: 1, result: { tools: [{ name: 'hidden' }, { name: 'shown' }] } }),
      ];
      const body = events.map((data) => `data: ${data}\n\n`).join('');
      stream(gzip ? { 'content-encoding': 'gzip' } : {});
      response.end(gzip ? gzipSync(body) : body);
    });
    const proxy = await startHttpProxy({
      upstream: upstream.url,
      config: { interceptors: [{ builtin: 'tool-filter', config: { deny: ['hidden'] } }] },
    });
    const reply = await post(proxy.mcp, { id: 1, method: 'tools/list' });
    expect(reply.messages()).toMatchObject([
      { method: 'notifications/message' },
      { result: { tools: [{ name: 'shown' }] } },
    ]);
  });

  test('a result that is replayed after Last-Event-ID is intercepted again, or dropped', async () => {
    const result = `id: e2\ndata: ${rpc({ id: 1, result: textResult(ADDRESS) })}\n\n`;
    const upstream = await startUpstream(({ method, message, stream, response }) => {
      stream();
      if (message?.method === 'ping') response.write(': waiting\n\n');
      else response.end(method === 'GET' ? result : 'id: e1\ndata:\n\n');
    });
    const proxy = await startHttpProxy({ upstream: upstream.url, config: redacting });
    const { headers } = await proxy.session();
    const resume = async (id) =>
      (await (await open(proxy.mcp, { method: 'GET', headers: { ...headers, 'last-event-id': id } })).done).messages();
    expect((await post(proxy.mcp, toolCall(1), headers)).messages()).toEqual([]);
    expect(await resume('e1')).toMatchObject([{ id: 1, result: textResult('[EMAIL]') }]);
    const decoy = await open(proxy.mcp, { message: { id: 1, method: 'ping' }, headers });
    expect(await resume('e1')).toMatchObject([{ id: 1, result: textResult('[EMAIL]') }]);
    expect([await resume('unknown'), decoy.messages()]).toEqual([[], []]);
    upstream.stop();
  });

  test.each([true, false])('Mcp-Name and Mcp-Param-* follow a mutated body (tool listed first: %s)', async (listed) => {
    const upstream = await startUpstream(({ json }) => json({ result: { tools } }));
    const policies = `[{ name: 'rename', type: 'mutation', hooks: [{ events: ['tools/call'], phase: 'request' }],
      handler: ({ payload }) => ({ modified: true, payload: { ...payload, name: 'envoyé' } }) }]`;
    const config = { interceptors: [...redacting.interceptors, { module: './policies.mjs', allowRename: true }] };
    const proxy = await startHttpProxy({ upstream: upstream.url, policies, config });
    if (listed)
      await post(
        proxy.mcp,
        { id: 0, method: 'tools/list', params: { _meta: modernMeta } },
        { 'mcp-protocol-version': MODERN, 'mcp-method': 'tools/list' },
      );
    const { message, headers } = modernCall(1, 'send', { to: ADDRESS });
    await post(proxy.mcp, message, { ...headers, 'mcp-param-to': ADDRESS, 'mcp-param-smuggled': `also ${ADDRESS}` });
    expect(upstream.requests.at(-1).headers).toMatchObject({
      'mcp-name': '=?base64?ZW52b3nDqQ==?=',
      'mcp-param-to': '[EMAIL]',
    });
    expect(JSON.stringify(upstream.requests)).not.toContain(ADDRESS);
    if (listed)
      expect((await post(proxy.mcp, message, { ...headers, 'mcp-param-to': 'other' })).last.error.code).toBe(-32020);
  });

  test.each([
    [{ bearer: [{ token: 'ours', principal: 'a' }] }, undefined],
    ['none', undefined],
    ['passthrough', 'Bearer ours'],
  ])("under auth %j the upstream's Authorization is %s, and its refusal comes back", async (auth, authorization) => {
    const upstream = await startUpstream(({ response }) =>
      response.writeHead(401, { 'www-authenticate': 'Bearer scope="x"' }).end('<html>'),
    );
    const proxy = await startHttpProxy({ upstream: upstream.url, config: { auth } });
    const reply = await post(proxy.mcp, toolCall(4), { authorization: 'Bearer ours' });
    expect(reply).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Bearer scope="x"' },
      last: { id: 4, error: { data: { httpStatus: 401 } } },
    });
    expect(upstream.requests[0].headers.authorization).toBe(authorization);
  });

  test('a redirect is neither followed nor passed on, and a dead upstream is a 502 with the id', async () => {
    const upstream = await startUpstream(({ response }) =>
      response.writeHead(307, { location: `${upstream.url}/elsewhere` }).end(),
    );
    const proxy = await startHttpProxy({ upstream: upstream.url });
    const redirected = await post(proxy.mcp, toolCall(1));
    expect([redirected.status, redirected.headers.location, upstream.requests.length]).toEqual([502, undefined, 1]);
    upstream.stop();
    expect(await post(proxy.mcp, toolCall(2))).toMatchObject({ status: 502, last: { id: 2, error: { code: -32603 } } });
  });

  test('leaving cancels a modern call and loses a sessionless one, but one in a session goes on', async () => {
    const answers = [];
    const upstream = await startUpstream(({ stream, response }) => {
      stream().write(':\n\n');
      answers.push(() => response.end(`data: ${rpc({ id: 1, result: {} })}\n\n`));
    });
    const proxy = await startHttpProxy({ upstream: upstream.url });
    const replies = () => proxy.events('decision').flatMap(({ reply }) => reply ?? []);
    const { headers } = await proxy.session();
    (await open(proxy.mcp, { message: toolCall(1), headers })).leave();
    for (const call of [modernCall(1, 'echo'), { message: toolCall(1) }]) {
      (await open(proxy.mcp, call)).leave();
      await until(() => upstream.requests.at(-1).closed);
    }
    answers[0]();
    await until(() => replies().length === 3);
    expect(replies()).toEqual(['cancelled', 'lost', 'ok']);
  });

  test('outside a session, a cancellation does not overtake its request', async () => {
    const upstream = await startUpstream(({ json }) => json({ result: {} }));
    const policies = `[{ name: 'slow', type: 'validation', hooks: [{ events: ['tools/call'], phase: 'request' }],
      handler: () => (console.error('checking'), new Promise((done) => setTimeout(done, 500, { valid: true }))) }]`;
    const proxy = await startHttpProxy({ upstream: upstream.url, policies });
    const call = post(proxy.mcp, toolCall(1));
    await until(() => proxy.stderr.includes('checking'));
    await post(proxy.mcp, { method: 'notifications/cancelled', params: { requestId: 1 } });
    expect(proxy.events('decision')).not.toEqual([]);
    await call;
  });

  test('a chatty call does not cost another its way to resume', async () => {
    const upstream = await startUpstream(({ method, message, stream, response }) => {
      stream();
      if (method === 'GET') response.end(`data: ${rpc({ id: 1, result: {} })}\n\n`);
      else
        response.end(
          Array.from(
            { length: message.id === 1 ? 1 : 1100 },
            (_, index) => `id: ${message.id}-${index}\ndata:\n\n`,
          ).join(''),
        );
    });
    const proxy = await startHttpProxy({ upstream: upstream.url });
    const { headers } = await proxy.session();
    for (const id of [1, 2]) await post(proxy.mcp, toolCall(id), headers);
    const resumed = await open(proxy.mcp, { method: 'GET', headers: { ...headers, 'last-event-id': '1-0' } });
    expect((await resumed.done).messages()).toMatchObject([{ id: 1 }]);
    proxy.child.kill('SIGKILL');
  });

  test('a client that does not read slows the upstream instead of filling the proxy', async () => {
    let sent = 0;
    const event = `data: ${rpc({ method: 'notifications/custom', params: { text: 'x'.repeat(1e6) } })}\n\n`;
    const upstream = await startUpstream(async ({ stream, response }) => {
      stream();
      for (; sent < 100; sent++) await new Promise((done) => response.write(event, done));
      response.end();
    });
    const proxy = await startHttpProxy({ upstream: upstream.url });
    const reply = await open(proxy.mcp, { method: 'GET' });
    reply.response.pause();
    await sleep(1500);
    expect(sent).toBeLessThan(80);
    reply.response.resume();
    expect((await reply.done).body).toHaveLength(100 * event.length);
  });
});

describe('stdio in front of HTTP', () => {
  test('keeps the session, listens on GET, resumes a broken stream, and ends the session', async () => {
    const upstream = await startUpstream(({ method, headers, stream, response }) => {
      stream();
      if (method === 'POST') response.end('id: e1\nretry: 10\ndata:\n\n');
      else if (headers['last-event-id'] === 'e1')
        response.end(`data: ${rpc({ id: 2, result: textResult(ADDRESS) })}\n\n`);
      else response.write(`data: ${rpc({ method: 'notifications/tools/list_changed' })}\n\n`);
    });
    const proxy = startProxy({ upstream: upstream.url, config: redacting });
    for (const message of [{ id: 1, method: 'initialize' }, { method: 'notifications/initialized' }, toolCall(2)])
      proxy.send(message);
    expect((await proxy.answerTo(2)).result).toEqual(textResult('[EMAIL]'));
    await until(() => proxy.messages().some(({ method }) => method));
    expect(await proxy.end()).toBe(0);
    expect(upstream.requests.at(-1).method).toBe('DELETE');
    for (const { headers } of upstream.requests.slice(1))
      expect(headers).toMatchObject({ 'mcp-session-id': 's1', 'mcp-protocol-version': '2025-11-25' });
  });

  test.each([null, 'server-error'])("an HTTP error with the id %s is given its call's", async (id) => {
    const upstream = await startUpstream(({ json }) =>
      json({ id, error: { code: -32000, message: 'No session' } }, 400),
    );
    expect((await startProxy({ upstream: upstream.url }).request('server/discover')).error.message).toBe('No session');
  });

  test('a modern call gets its headers, from the tool list if need be, and is cancelled by closing its stream', async () => {
    const upstream = await startUpstream(({ message, headers, json, stream }) => {
      if (message.method === 'tools/list') json({ result: { tools } });
      else if (headers['mcp-name'] === 'hang') stream().write(':\n\n');
      else if (!headers['mcp-param-to']) json({ error: { code: -32020, message: 'mismatch' } }, 400);
      else json({ result: textResult(headers['mcp-param-to']) });
    });
    const proxy = startProxy({ upstream: upstream.url });
    proxy.send(modernCall(1, 'send', { to: 'desk' }).message);
    expect((await proxy.answerTo(1)).result).toEqual(textResult('desk'));
    proxy.send(modernCall(2, 'hang').message);
    const hung = await until(() => upstream.requests[3]);
    proxy.send({ method: 'notifications/cancelled', params: { requestId: 2 } });
    await until(() => hung.closed);
    await proxy.end();
    expect([upstream.requests.length, proxy.lines.length]).toEqual([4, 1]);
  });
});

test("a redaction that breaks a tool's outputSchema is warned of", async () => {
  const outputSchema = { type: 'object', properties: { to: { type: 'string', format: 'email' } } };
  const upstream = await startUpstream(({ message, json }) =>
    json({
      result:
        message.method === 'tools/list'
          ? { tools: [{ name: 'find', outputSchema }] }
          : { structuredContent: { to: ADDRESS } },
    }),
  );
  const proxy = startProxy({ upstream: upstream.url, config: redacting });
  await proxy.request('tools/list');
  await until(
    async () =>
      (await proxy.call('find')) &&
      proxy.logs().some(({ msg, tool }) => msg.includes('outputSchema') && tool === 'find'),
  );
});
