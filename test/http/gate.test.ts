import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, describe, expect, test } from 'vitest';
import { createGate } from '../../src/http/gate.js';
import { listen } from '../../src/http/listen.js';
import { silentLogger } from '../../src/protocol/logger.js';

const LOOPBACK = { host: '127.0.0.1', port: 0 };
const gateOf = (settings = {}) => createGate({ listen: LOOPBACK, allowedHosts: [], allowedOrigins: [], ...settings });
const admit = (gate, headers = {}) => gate.admit({ headers: { host: '127.0.0.1:8080', ...headers } });

test('an address beyond loopback needs an explicit auth', () => {
  const everywhere = { host: '0.0.0.0', port: 80 };
  expect(() => gateOf({ listen: everywhere })).toThrow(/^auth: must be set/);
  expect(admit(gateOf({ listen: everywhere, auth: 'none' }), { host: 'guard.test' })).toEqual({ ok: true });
  expect(admit(gateOf({ listen: everywhere, auth: 'none', allowedHosts: ['a.test'] }), { host: 'b.test' }).ok).toBe(
    false,
  );
});

test.each([
  [{ host: 'localhost:1' }, true],
  [{ host: '[::1]:1' }, true],
  [{ host: 'MCP.example.test:443' }, true],
  [{ host: 'other.test' }, false],
  [{ host: '127.0.0.1.other.test' }, false],
  [{ host: undefined }, false],
  [{ origin: 'http://localhost:5173' }, true],
  [{ origin: 'https://app.example.test' }, true],
  [{ origin: 'http://app.example.test' }, false],
  [{ origin: 'http://localhost.other.test' }, false],
  [{ origin: 'null' }, false],
])('Host and Origin: %j is admitted: %s', (headers, ok) => {
  const gate = gateOf({ allowedHosts: ['mcp.example.test'], allowedOrigins: ['https://app.example.test/'] });
  expect(admit(gate, headers)).toMatchObject(ok ? { ok } : { ok, status: 403, reason: 'origin' });
});

test('a bearer token names its principal, and anything else is a 401', () => {
  const bearer = [
    { token: 'one', principal: 'first' },
    { token: 'two', principal: 'second' },
  ];
  const gate = gateOf({ auth: { bearer } });
  expect(admit(gate, { authorization: 'bearer two' })).toEqual({
    ok: true,
    principal: { type: 'service', id: 'second' },
  });
  for (const authorization of [undefined, 'Bearer', 'Bearer on', 'Basic one', 'one']) {
    expect(admit(gate, { authorization })).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': expect.stringMatching(/^Bearer/) },
    });
  }
});

describe('JWTs', async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const jwks = await listen(
    LOOPBACK,
    (request, response) => response.end(request.url === '/mcp' ? keys : 'oops'),
    silentLogger,
  );
  afterAll(() => jwks.close());
  const jwt = { jwksUri: jwks.url, issuer: 'issuer', audience: 'audience' };
  const claims = { iss: 'issuer', aud: 'audience', sub: 'user-1', exp: Date.now() / 1000 + 600 };
  const sign = (changes = {}, alg = 'ES256', key = privateKey) =>
    new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg }).sign(key);
  const present = async (token, settings = jwt) =>
    admit(gateOf({ auth: { jwt: settings } }), { authorization: `Bearer ${await token}` });

  test('a good one gives the subject and claims', async () => {
    expect(await present(sign())).toEqual({ ok: true, principal: { type: 'user', id: 'user-1', claims } });
  });

  test.each([
    ['another issuer', () => sign({ iss: 'other' })],
    ['another audience', () => sign({ aud: 'other' })],
    ['a past expiry', () => sign({ exp: 1 })],
    ['no expiry', () => sign({ exp: undefined })],
    ['no subject', () => sign({ sub: undefined })],
    ['another key', async () => sign({}, 'ES256', (await generateKeyPair('ES256')).privateKey)],
    ['a shared secret', () => sign({}, 'HS256', Buffer.from(keys))],
    ['no signature', () => new UnsecuredJWT(claims).encode()],
    ['no structure', () => 'junk'],
  ])('one with %s is a 401', async (_name, token) => {
    expect(await present(token())).toMatchObject({ ok: false, status: 401, reason: 'authentication' });
  });

  test('nobody gets in while the keys cannot be had', async () => {
    const gone = await listen(LOOPBACK, () => {}, silentLogger);
    await gone.close();
    for (const jwksUri of [gone.url, `${jwks.url}/broken`]) {
      expect(await present(sign(), { ...jwt, jwksUri })).toMatchObject({ ok: false, status: 503 });
    }
  });
});
