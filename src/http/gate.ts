import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { ConfigError } from '../protocol/errors.js';
import { matchesGlob } from '../protocol/glob.js';
import type { AuthSettings, FrontSettings } from '../protocol/settings.js';
import { unauthenticated, type Admission, type Refused } from './admission.js';
import { createJwtCheck } from './jwt.js';

export type { Admission, Refused } from './admission.js';

export interface Gate {
  /** Synchronous unless a JWT must be verified. Never throws or rejects. */
  admit(request: Pick<IncomingMessage, 'headers'>): Admission | Promise<Admission>;
}

const ANONYMOUS: Admission = { ok: true };
const NO_TOKEN = unauthenticated('missing bearer token', 'Bearer');
const UNKNOWN_TOKEN = unauthenticated('unknown bearer token');
const BAD_HOST: Refused = { ok: false, status: 403, reason: 'origin', detail: 'Host not allowed', headers: {} };
const BAD_ORIGIN: Refused = { ...BAD_HOST, detail: 'Origin not allowed' };

/** Decides who may use an HTTP front. */
export function createGate(settings: FrontSettings): Gate {
  const { listen, auth } = settings;
  if (auth === undefined && !isLoopback(listen.host)) {
    throw new ConfigError(`must be set to listen on ${listen.host}; use "none" to let anyone in`, ['auth']);
  }
  const acceptsHost = hostCheck(settings);
  const acceptsOrigin = originCheck(settings.allowedOrigins);
  const checkToken = tokenCheck(auth);
  return {
    admit({ headers: { host, origin, authorization } }) {
      if (!acceptsHost(host)) return BAD_HOST;
      if (origin !== undefined && !acceptsOrigin(origin)) return BAD_ORIGIN;
      if (!checkToken) return ANONYMOUS;
      const token = /^Bearer +(\S.*)$/i.exec(authorization ?? '')?.[1];
      return token === undefined ? NO_TOKEN : checkToken(token);
    },
  };
}

function isLoopback(host: string): boolean {
  return /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

function hostCheck({ listen, allowedHosts }: FrontSettings): (host: string | undefined) => boolean {
  // A front on every interface goes by names that we cannot know. The Origin check still stops a rebound page.
  if (allowedHosts.length === 0 && /^(?:0\.0\.0\.0|::|\[::\])$/.test(listen.host)) return () => true;
  const patterns = [listen.host, `[${listen.host}]`, ...allowedHosts].map((pattern) => pattern.toLowerCase());
  return (host = '') => {
    const withPort = host.toLowerCase();
    const name = withPort.replace(/:\d+$/, '');
    return isLoopback(name) || patterns.some((pattern) => matchesGlob(pattern, name) || pattern === withPort);
  };
}

function originCheck(allowedOrigins: readonly string[]): (origin: string) => boolean {
  const patterns = allowedOrigins.map((pattern) => pattern.toLowerCase().replace(/\/$/, ''));
  return (origin) =>
    isLoopback(/^https?:\/\/(.+?)(?::\d+)?$/i.exec(origin)?.[1] ?? '') ||
    patterns.some((pattern) => matchesGlob(pattern, origin.toLowerCase()));
}

function tokenCheck(auth: AuthSettings | undefined): ((token: string) => Admission | Promise<Admission>) | undefined {
  if (typeof auth !== 'object') return undefined;
  if ('jwt' in auth) return createJwtCheck(auth.jwt);
  const known = auth.bearer.map(({ token, principal }) => ({
    digest: digestOf(token),
    admission: { ok: true, principal: Object.freeze({ type: 'service', id: principal }) } satisfies Admission,
  }));
  return (token) => {
    // Digests have one length, and every one is compared, so the time taken says nothing about any token.
    const digest = digestOf(token);
    let admission: Admission = UNKNOWN_TOKEN;
    for (const candidate of known) if (timingSafeEqual(digest, candidate.digest)) admission = candidate.admission;
    return admission;
  };
}

function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
