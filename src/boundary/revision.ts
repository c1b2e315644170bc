import { member, stringMember } from '../protocol/json.js';

/** The first revision without a handshake or sessions. Revisions are dates, so they compare as text. */
export const FIRST_MODERN_REVISION = '2026-07-28';

export const SUBSCRIPTION_ID = 'io.modelcontextprotocol/subscriptionId';

/** The revision that a modern request declares in its params. A legacy request declares none. */
export function modernRevisionOf(params: unknown): string | undefined {
  return stringMember(member(params, '_meta'), 'io.modelcontextprotocol/protocolVersion');
}
