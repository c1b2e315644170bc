import type { Principal } from '../protocol/interceptor.js';

export interface Refused {
  ok: false;
  status: number;
  reason: 'authentication' | 'origin';
  /** A fixed phrase, safe to send, log and record. */
  detail: string;
  /** For the response. */
  headers: Readonly<Record<string, string>>;
}

export type Admission = { ok: true; principal?: Principal } | Refused;

export function unauthenticated(detail: string, challenge = 'Bearer error="invalid_token"'): Refused {
  return { ok: false, status: 401, reason: 'authentication', detail, headers: { 'www-authenticate': challenge } };
}
