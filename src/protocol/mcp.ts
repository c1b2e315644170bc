// What MCP itself defines: its revisions, and the keys that it reserves.
import { member, stringMember } from './json.js';

/** The first revision without a handshake or sessions. Revisions are dates, so they compare as text. */
export const MODERN_REVISION = '2026-07-28';
export const NEWEST_LEGACY_REVISION = '2025-11-25';
/** Newest first. */
export const LEGACY_REVISIONS: readonly string[] = [NEWEST_LEGACY_REVISION, '2025-06-18', '2025-03-26', '2024-11-05'];

export const MetaKey = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
} as const;

/** Matches the keys of `_meta` that belong to the protocol, not to the payload. */
export const RESERVED_META =
  /^(?:progressToken$|traceparent$|tracestate$|baggage$|[^./]+\.(?:modelcontextprotocol|mcp)[./])/;

/** The revision that a modern request declares in its params. A legacy request declares none. */
export function modernRevisionOf(params: unknown): string | undefined {
  return stringMember(member(params, '_meta'), MetaKey.protocolVersion);
}

/** The tool, prompt or resource that a request's params name. */
export function subjectOf(params: unknown): string | undefined {
  return stringMember(params, 'name') ?? stringMember(params, 'uri');
}
