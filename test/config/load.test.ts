import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { serviceNameOf } from '../../src/cli/upstream.js';
import { loadSettings } from '../../src/config/load.js';
import { scratch } from '../support/cli.js';

function load(text, env = {}) {
  const dir = scratch({ 'sightline.yaml': text });
  const { locate, ...settings } = loadSettings(join(dir, 'sightline.yaml'), env);
  return JSON.parse(JSON.stringify(settings).replaceAll(dir, 'DIR'));
}

const CLEAN =
  'service: café\ntimeout: 5s\ninterceptors:\n  - builtin: pii-redactor\n    mode: audit\n    failOpen: true\naudit:\n  maxSize: 1GiB\n';

describe('a config as people save it', () => {
  test.each([
    ['with a byte-order mark', `\ufeff${CLEAN}`],
    ['with CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['with CR', CLEAN.replaceAll('\n', '\r')],
    ['as UTF-16LE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
    ['as UTF-16BE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
    ['as UTF-16 without a mark', Buffer.from(CLEAN, 'utf16le')],
    ['with blank lines', CLEAN.replaceAll('\n', '\n  \n\n')],
    ['with Audit for audit', CLEAN.replace('mode: audit', 'mode: Audit')],
    ['with "true" in quotes', CLEAN.replace('true', '"true"')],
    ['with spaces before units', CLEAN.replace('5s', '5 s').replace('1GiB', '1 gib')],
    ['with milliseconds', CLEAN.replace('5s', '5000')],
  ])('%s gives the same settings', (_name, text) => {
    expect(load(text)).toEqual(load(CLEAN));
    expect(load(text)).toMatchObject({
      service: 'café',
      timeout: 5000,
      interceptors: [{ mode: 'audit', failOpen: true }],
      audit: { maxSize: 2 ** 30 },
    });
  });
});

test.each([
  [
    'interceptors:\n  - builtin: a\n    failopen: true',
    ':3: interceptors[0].failopen: unknown key; the nearest valid key is "failOpen"',
  ],
  ['interceptors:\n  - builtin: a\n    timeoutMs: 5', 'the nearest valid key is "timeout"'],
  ['auth:\n  bearers: []', ':2: auth.bearers: unknown key; the nearest valid key is "bearer"'],
  ['service: a\nrole: both', ':2: role: must be client or server'],
  ['auth: open', 'auth: must be none or passthrough, or a mapping of bearer, jwt'],
  ['timeout: soon', ':1: timeout: must be a duration'],
  ['limits: { depth: 0 }', 'limits.depth: must be a whole number from 8 to 1024'],
  [
    'auth:\n  bearer:\n    - token: ${UNSET}\n      principal: a',
    ':3: auth.bearer[0].token: the environment variable UNSET is not set',
  ],
  ['auth:\n  bearer:\n    - token: ${EMPTY}\n      principal: a', ':3: auth.bearer[0].token: must be'],
  ['auth:\n  bearer:\n    - token: x', 'auth.bearer[0].principal: is required'],
  ['auth: { bearer: [{ token: ${EMPTY}, principal: a }] }', 'in quotes'],
  ['interceptors:\n  - endpoint: http://a\n    headers: { Authorization: "Bearer ${EMPTY}" }', 'not an empty token'],
  ['interceptors:\n  - name: a', ':2: interceptors[0]: needs one of builtin, module, command or endpoint'],
  ['interceptors:\n  - builtin: a\n    module: b', ':3: interceptors[0].module: cannot be used with builtin'],
  ['interceptors:\n  - builtin: a\n    args: [b]', 'args: goes with command'],
  ['interceptors:\n', ':1: interceptors: must be a list'],
  ['interceptors:\n\t- builtin: a', ':2: YAML cannot be indented with tabs'],
  ['role: client\nrole: server', ':2: this key appears twice'],
  ['service: “github”', ':1: curly quotes'],
  ['routing:\n  tools.*: { request: [] }', ':2: routing.tools.*: routing takes exact event names'],
  [
    'routing:\n  tools/call: { request: [a] }\n  tools.call: { response: [a] }',
    ':3: routing.tools.call: tools/call appears twice',
  ],
  ['```yaml\nrole: client\n```', ':1: remove the ``` lines'],
  ['service:\u00a0a\nrole: client', ':1: this line has a no-break or zero-width space'],
  ['service: a\nrole:\u00a0client', ':2: this line has a no-break'],
  ['interceptors:\n  - builtin: a\n    config: { deny: [write_file\u200b] }', ':3: this line has a no-break'],
  ['# nothing', 'the config is empty'],
  ['- a', 'must be a mapping'],
  [Buffer.from('service: café', 'latin1'), 'save it as UTF-8'],
])('a bad config names its cause (%#)', (text, message) => {
  expect(() => load(text, { EMPTY: '' })).toThrow(message);
});

test('a syntax error does not quote the line, which may hold a secret', () => {
  expect(() => load('audit:\n  digestKey: "hunter2\n  x: y: z')).toThrow(/^(?!.*hunter2).*sightline\.yaml:\d/s);
});

test('variables expand, paths follow the file, and credentials are known', () => {
  const settings = load(
    `upstream: { command: ./server.js, env: { API_TOKEN: "\${UPSTREAM_TOKEN}" } }
limits: { sessions: "\${SESSIONS:-7}" }
interceptors:
  - { module: ./p.mjs, config: { apiKey: "\${K}", region: "\${REGION}", literal: "$\${x}" } }
  - { endpoint: "https://pdp.example.com/api?key=\${URL_KEY}", headers: { X-Auth: "\${H}" } }
routing: { tools.call: { request: [] } }`,
    { UPSTREAM_TOKEN: 'u', K: 'secret', REGION: 'eu', H: 'h', URL_KEY: 'secret' },
  );
  expect(settings).toMatchObject({
    upstream: { command: 'DIR/server.js', env: { API_TOKEN: 'u' } },
    limits: { sessions: 7, depth: 256 },
    interceptors: [
      {
        source: { module: 'DIR/p.mjs' },
        config: { apiKey: 'secret', literal: '${x}' },
        publicConfig: { apiKey: '', region: 'eu' },
      },
      { origin: 'endpoint: https://pdp.example.com/api' },
    ],
    routing: { 'tools/call': { request: [] } },
    credentialVariables: ['K', 'URL_KEY', 'H'],
  });
});

test.each([
  ['npx -y @modelcontextprotocol/server-filesystem@1.2 /tmp', 'server-filesystem'],
  ['/usr/bin/node /opt/weather/dist/index.js', 'weather'],
  ['python3 -m mcp_server_git', 'mcp_server_git'],
  ['node --token hunter2 server.js', 'server'],
  ['./github-mcp --stdio', 'github-mcp'],
])('the service behind %s is %s', (line, name) => {
  const [command, ...args] = line.split(' ');
  expect(serviceNameOf({ command, args })).toBe(name);
});

test('numbers in arguments keep their spelling, and only credentials are left out of the hash', () => {
  const text = `interceptors:
  - command: uv
    args: [--python, 3.10, 0123]
    hooks: [{ events: [tools.call], phase: request }]
    config: { tools: { get_secret: deny }, maxTokens: "100", token: literal }`;
  expect(load(text).interceptors[0]).toMatchObject({
    source: { remote: { args: ['--python', '3.10', '0123'] } },
    hooks: [{ events: ['tools/call'] }],
    publicConfig: {
      args: ['--python', '3.10', '0123'],
      config: { tools: { get_secret: 'deny' }, maxTokens: '100', token: '' },
    },
  });
});
