import { expect, test } from 'vitest';
import { BUILTINS } from '../../src/policies/index.js';
import { AWS_KEY, EMAIL, textResult } from '../policies/run.js';
import { runCli, scratch, startCli, startProxy, until } from '../support/cli.js';

const proxyWith = (...interceptors) =>
  startProxy({
    config: { interceptors: interceptors.map((entry) => (typeof entry === 'string' ? { builtin: entry } : entry)) },
  });

/** Has the server send these exact lines. They travel as base64, so the request phase leaves them alone. */
const serverSends = (proxy, ...lines) =>
  proxy.call('raw', { lines: lines.map((line) => Buffer.from(line).toString('base64')) });
const reply = (member) => `{"jsonrpc":"2.0","id":ID,${JSON.stringify(member).slice(1)}`;
const received = async (proxy) =>
  JSON.parse(Buffer.from((await proxy.call('seen')).result.content[0].data, 'base64').toString());

test('the redactor changes addresses, wherever they are, and nothing else', async () => {
  const proxy = proxyWith('pii-redactor', 'secret-scanner');

  const twice = (to) => ({ ...textResult(JSON.stringify({ to })), structuredContent: { to } });
  expect((await serverSends(proxy, reply({ result: twice(EMAIL) }))).result).toEqual(twice('[EMAIL]'));

  const escaped = (to) => textResult(`{"note": "\\"${to}\\" C:\\\\tmp\\\\"}`);
  expect((await serverSends(proxy, reply({ result: escaped(EMAIL) }))).result).toEqual(escaped('[EMAIL]'));

  const log = (data) => ({ jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data } });
  const failed = await serverSends(
    proxy,
    JSON.stringify(log(EMAIL)),
    reply({ error: { code: 7, message: `No ${EMAIL}` } }),
  );
  expect(failed.error).toEqual({ code: 7, message: 'No [EMAIL]' });
  expect(proxy.messages()).toContainEqual(log('[EMAIL]'));
  expect(proxy.lines.join()).not.toContain(EMAIL);
});

test('a large number beside a redacted address keeps its digits, in both directions', async () => {
  const proxy = proxyWith('pii-redactor');
  const record = (to) => `{"serial":9007199254741007,"to":"${to}"}`;
  proxy.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${record(EMAIL)}}}`);
  await proxy.answerTo(1);
  expect((await received(proxy))[0]).toContain(record('[EMAIL]'));

  const result = (to) =>
    `{"content":[{"type":"text","text":${JSON.stringify(record(to))}}],"structuredContent":${record(to)}}`;
  await serverSends(proxy, `{"jsonrpc":"2.0","id":ID,"result":${result(EMAIL)}}`);
  expect(proxy.lines.at(-1)).toContain(result('[EMAIL]'));
});

test('ordinary ticket text has no finding and no change', async () => {
  const proxy = proxyWith('pii-redactor', 'secret-scanner', 'content-filter');
  const ticket =
    'The token refresh broke in 3f786850e387550fdab836ed7e6dc881de23001b; built 1798156800, crate 4200700012345601, release 7.4.0.12.3';
  expect((await proxy.call('echo', { ticket })).result).toEqual(textResult(JSON.stringify({ ticket })));
  await proxy.end();
  const steps = proxy.events('decision').flatMap(({ steps }) => steps);
  expect(steps.map(({ outcome }) => outcome).sort()).toEqual([
    ...Array(2).fill('passed'),
    ...Array(4).fill('unchanged'),
  ]);
  expect(steps.flatMap(({ findings = [] }) => findings)).toEqual([]);
});

test('a secret is refused by rule and path, and reaches neither the server nor the records', async () => {
  const proxy = proxyWith('secret-scanner');
  const { error } = await proxy.call('echo', { env: `AWS_ACCESS_KEY_ID=${AWS_KEY}` });
  expect(error.data.validationErrors).toEqual([
    {
      interceptor: 'secret-scanner',
      severity: 'error',
      message: 'Secret found: aws-access-key-id',
      path: 'params.arguments.env',
    },
  ]);
  expect(await received(proxy)).toEqual([]);
  await proxy.end();
  expect(JSON.stringify([proxy.events('decision'), proxy.stderr])).not.toContain(AWS_KEY);
});

test('tools are hidden, denied and held to their listed schemas', async () => {
  const config = { deny: ['exit'] };
  const proxy = proxyWith({ builtin: 'tool-policy', config }, { builtin: 'tool-filter', config }, 'schema-validator');
  const counted = { name: 'result', inputSchema: { required: ['result'] }, outputSchema: { required: ['n'] } };
  const listed = await proxy.request('tools/list', { reply: { tools: [{ name: 'exit' }, counted] } });
  expect(listed.result.tools).toEqual([counted]);
  const refusal = async (...call) =>
    (await proxy.call(...call)).error?.data.validationErrors.find(({ severity }) => severity === 'error');
  expect(await refusal('exit')).toMatchObject({ interceptor: 'tool-policy' });
  expect(await refusal('result')).toMatchObject({ path: 'params.arguments.result' });
  expect(await refusal('result', { result: { structuredContent: {} } })).toMatchObject({
    path: 'result.structuredContent.n',
  });
  expect(await refusal('result', { result: { structuredContent: { n: 1 } } })).toBeUndefined();
});

test("an upstream's backtracking schema is a failed step, and the session goes on", async () => {
  const proxy = proxyWith('schema-validator');
  await proxy.request('tools/list', {
    reply: { tools: [{ name: 'slow', inputSchema: { properties: { a: { pattern: '^(a+)+$' } } } }] },
  });
  expect((await proxy.call('slow', { a: `${'a'.repeat(64)}!` })).error.code).toBe(-32000);
  expect((await proxy.call('echo')).result).toEqual(textResult('{}'));
  await proxy.end();
  expect(proxy.events('decision').flatMap(({ steps }) => steps)).toContainEqual(
    expect.objectContaining({ outcome: 'failed', cause: 'timeout' }),
  );
});

test("a server's sampling and elicitation requests are refused before the client sees them", async () => {
  const proxy = proxyWith({ builtin: 'sampling-guard', config: { maxTokens: 10 } }, 'elicitation-pii-blocker');
  const refuser = async (method, params) => {
    const { result } = await proxy.call('ask', { request: { id: method, method, params } });
    return JSON.parse(result.content[0].text).error.data.validationErrors[0].interceptor;
  };
  expect(await refuser('sampling/createMessage', { messages: [], maxTokens: 11 })).toBe('sampling-guard');
  const requestedSchema = { type: 'object', properties: { password: { type: 'string' } } };
  expect(await refuser('elicitation/create', { message: 'Sign in', requestedSchema })).toBe('elicitation-pii-blocker');
  expect(proxy.messages().filter(({ method }) => method)).toEqual([]);
});

test('the audit logger puts a method outside the SEP on the stream', async () => {
  const recorded = async (...entries) => {
    const proxy = proxyWith(...entries);
    await proxy.request('completion/complete', {});
    await proxy.end();
    return proxy.events('decision').map(({ event, phase }) => `${event} ${phase}`);
  };
  expect(await Promise.all([recorded('audit-logger'), recorded('pii-redactor')])).toEqual([
    ['completion/complete request', 'completion/complete response'],
    [],
  ]);
});

test('a bad pattern is a config error that names its key', async () => {
  const yaml = 'interceptors:\n  - builtin: content-filter\n    config:\n      redactPatterns: [ok, "("]\n';
  const { code, stderr } = await runCli(['check', '--config', 'bad.yaml'], { cwd: scratch({ 'bad.yaml': yaml }) });
  expect(code).toBe(2);
  expect(stderr).toContain('config.redactPatterns[1]');
});

test('two replicas share a rate limit through one server, which hosts every built-in', async () => {
  const interceptors = Object.keys(BUILTINS).map((builtin) => ({
    builtin,
    config: builtin === 'rate-limiter' ? { requests_per_minute: 3 } : {},
  }));
  const cwd = scratch({ 'serve.yaml': JSON.stringify({ interceptors }) });
  const server = startCli(['serve', '--config', 'serve.yaml', '--listen', '127.0.0.1:0'], { cwd });
  const endpoint = await until(() => /"url":"([^"]+)"/.exec(server.stderr)?.[1]);
  const replicas = [proxyWith({ endpoint, timeout: '10s' }), proxyWith({ endpoint, timeout: '10s' })];
  const answers = [];
  for (const turn of [0, 1, 0, 1]) answers.push(await replicas[turn].call('echo', { to: EMAIL }));
  expect(answers.slice(0, 3).map(({ result }) => result)).toEqual(Array(3).fill(textResult('{"to":"[EMAIL]"}')));
  expect(answers[3].error.data.validationErrors).toContainEqual(
    expect.objectContaining({ interceptor: 'rate-limiter' }),
  );
});
