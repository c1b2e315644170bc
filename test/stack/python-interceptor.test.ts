import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { connectThroughProxy, folderWith, PATIENCE } from '../remote/processes.js';
import { causeOf, connect, run, startStandIn } from '../remote/stand-in.js';
import { installPython } from './services/python.mjs';

const SCRIPT = 'examples/python-interceptor/pii_redactor.py';
let python;
let PATH;

beforeAll(async () => {
  python = await installPython();
  PATH = dirname(python) + delimiter + process.env.PATH;
});

test('the Python example redacts through the proxy, under its own config', async () => {
  const { call } = await connectThroughProxy('examples/python-interceptor/sightline.yaml', { PATH });
  await expect
    .poll(() => call('send', { to: 'desk@example.test', ssn: '123-45-6789', phone: '+15555550123' }), PATIENCE)
    .toBe('{"to":"[EMAIL]","ssn":"[SSN]","phone":"+15555550123"}');
});

test('over HTTP it survives a restart that forgets our session', async () => {
  const { url, port, close } = await startStandIn({});
  await close();
  const start = async () => {
    const child = spawn(python, [SCRIPT, String(port)], { stdio: 'ignore' });
    const exited = once(child, 'exit');
    const stop = async () => void (child.kill('SIGKILL'), await exited);
    onTestFinished(stop);
    await expect.poll(() => fetch(new URL('/', url)).then(({ status }) => status), PATIENCE).toBe(404);
    return stop;
  };
  const redact = async () => (await run(source, { payload: { to: 'desk@example.test' } })).payload;

  const stop = await start();
  const source = await connect({ endpoint: url });
  expect(await redact()).toEqual({ to: '[EMAIL]' });
  expect(await causeOf(run(source, { config: { patterns: ['unknown'] } }))).toBe('error');
  await stop();
  await start();
  expect(await redact()).toEqual({ to: '[EMAIL]' });
});

test("the SEP's sidecar config runs, with only its endpoint moved to loopback", async () => {
  const scanner = await startStandIn({
    speaks: 'plain',
    intercept: (_, { headers }, response) => headers.authorization !== 'Bearer token' && response.writeHead(401).end(),
    interceptors: [{ name: 'security-scanner', type: 'validation', hooks: [{ events: ['*'], phase: 'request' }] }],
    invoke: ({ payload }) => ({ valid: payload.params.name !== 'delete' }),
  });
  const sidecar = readFileSync('test/remote/sep-sidecar.yaml', 'utf8').replace(
    /endpoint: .*/,
    `endpoint: ${scanner.url}`,
  );
  const path = folderWith({
    'interceptor-config.yaml': sidecar,
    'package.json': { type: 'module' },
    'interceptors/pii-redactor.py': readFileSync(SCRIPT, 'utf8'),
    'interceptors/rate-limiter.js': `
      import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
      import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
      import { rateLimiter } from '${pathToFileURL('dist/policies/index.js')}';
      import { hostInterceptors } from '${pathToFileURL('dist/server/index.js')}';
      const server = new McpServer({ name: 'limits', version: '1' });
      hostInterceptors(server, [rateLimiter()]);
      await server.connect(new StdioServerTransport());`,
  });
  const { call, log } = await connectThroughProxy(path('interceptor-config.yaml'), { PATH, SECURITY_TOKEN: 'token' });
  await expect.poll(() => log().match(/discovered interceptors/g)?.length, PATIENCE).toBe(3);

  expect(await call('send', { to: 'desk@example.test' })).toBe('{"to":"[EMAIL]"}');
  expect(await call('delete')).toBe(-32602);
  const answers = await Promise.all(Array.from({ length: 103 }, () => call('read')));
  expect(answers.filter((answer) => answer === '{}')).toHaveLength(98);
  expect(answers.filter((answer) => answer === -32602)).toHaveLength(5);
});
