import type { JWTPayload } from 'jose';
import { ConfigError } from '../protocol/errors.js';
import type { Principal } from '../protocol/interceptor.js';
import { frozenJson } from '../protocol/json.js';
import { unauthenticated, type Admission, type Refused } from './admission.js';

interface JwtSettings {
  jwksUri: string;
  issuer: string;
  audience: string;
}

const ASYMMETRIC = [
  'EdDSA',
  'Ed25519',
  ...['RS', 'PS', 'ES'].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
];
const CLOCK_TOLERANCE_SECONDS = 5;
const INVALID = unauthenticated('invalid token');
const EXPIRED = unauthenticated('expired token');
const NO_KEYS: Refused = {
  ok: false,
  status: 503,
  reason: 'authentication',
  detail: 'signing keys unavailable',
  headers: { 'retry-after': '5' },
};
const KEY_SET_FAULTS = new Set(['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID']);

/** Verifies tokens against the issuer's published keys. Nobody gets in while those cannot be fetched. */
export function createJwtCheck(settings: JwtSettings): (token: string) => Promise<Admission> {
  if (!URL.canParse(settings.jwksUri)) throw new ConfigError('must be a URL', ['auth', 'jwt', 'jwksUri']);
  let verifier: Promise<(token: string) => Promise<JWTPayload>> | undefined;
  return async (token) => {
    try {
      const verify = await (verifier ??= loadVerifier(settings));
      const principal = principalOf(await verify(token));
      return principal ? { ok: true, principal } : unauthenticated('token has no subject');
    } catch (error) {
      const code = String((error as { code?: unknown }).code);
      if (code === 'ERR_JWT_EXPIRED') return EXPIRED;
      return /^ERR_J(?:W|OSE)/.test(code) && !KEY_SET_FAULTS.has(code) ? INVALID : NO_KEYS;
    }
  };
}

async function loadVerifier({
  jwksUri,
  issuer,
  audience,
}: JwtSettings): Promise<(token: string) => Promise<JWTPayload>> {
  const { createRemoteJWKSet, jwtVerify } = await import('jose');
  const keys = createRemoteJWKSet(new URL(jwksUri));
  const rules = {
    issuer,
    audience,
    algorithms: ASYMMETRIC,
    requiredClaims: ['exp'],
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  };
  return async (token) => (await jwtVerify(token, keys, rules)).payload;
}

/** A token with no subject, or whose subject is its client, speaks for a service (RFC 9068). */
function principalOf(claims: JWTPayload): Principal | undefined {
  const id = claims.sub ?? claims.client_id;
  if (typeof id !== 'string' || id === '') return undefined;
  return frozenJson({ type: id === claims.client_id ? 'service' : 'user', id, claims }) as Principal;
}
