import { InterceptorFailure, RpcCode } from '../protocol/errors.js';
import { isArray, member, stringMember, type JsonObject } from '../protocol/json.js';
import { MetaKey, MODERN_REVISION, NEWEST_LEGACY_REVISION } from '../protocol/mcp.js';
import { IMPLEMENTATION } from '../protocol/version.js';
import { failureOf, type Channel } from './channel.js';

const MODERN_META = {
  [MetaKey.protocolVersion]: MODERN_REVISION,
  [MetaKey.clientInfo]: IMPLEMENTATION,
  [MetaKey.clientCapabilities]: {},
};
/** How a server that is up says that it does not know a method. */
const DECLINING_STATUSES = new Set([400, 404, 405, 406, 415, 422, 501]);

/**
 * Finds out what the server speaks, and sets `channel.revision` unless that is plain JSON-RPC. `initialize` goes first
 * because a server of any kind answers it, if only with an error.
 */
export async function shakeHands(channel: Channel, signal: AbortSignal): Promise<void> {
  const offer = { protocolVersion: NEWEST_LEGACY_REVISION, capabilities: {}, clientInfo: IMPLEMENTATION };
  const agreed = stringMember(await probe(channel, 'initialize', offer, signal), 'protocolVersion');
  if (agreed !== undefined) {
    if (!/^[\w.-]{1,40}$/.test(agreed)) throw new InterceptorFailure('bad_result', 'protocolVersion is not a revision');
    channel.revision = agreed;
    return channel.notify('notifications/initialized', {}, signal);
  }
  channel.revision = MODERN_REVISION;
  const versions = member(await probe(channel, 'server/discover', { _meta: MODERN_META }, signal), 'supportedVersions');
  if (!isArray(versions)) channel.revision = undefined;
  else if (!versions.includes(MODERN_REVISION)) throw noCommonRevision();
}

/** What the channel's revision wants in every request's `_meta`. */
export function metaFor({ revision }: Channel): JsonObject | undefined {
  return revision === MODERN_REVISION ? MODERN_META : undefined;
}

/** Undefined when the server declines the method. Passing trouble throws, lest we take an MCP server for a plain one. */
async function probe(channel: Channel, method: string, params: JsonObject, signal: AbortSignal): Promise<unknown> {
  const answer = await channel.request(method, params, { signal });
  if ('result' in answer) return answer.result;
  const { status, code } = answer.rejection;
  if (code === RpcCode.unsupportedRevision && method === 'server/discover') throw noCommonRevision();
  if (status === undefined || DECLINING_STATUSES.has(status) || (status === 500 && code !== undefined))
    return undefined;
  throw failureOf(method, answer.rejection);
}

function noCommonRevision(): InterceptorFailure {
  return new InterceptorFailure('error', `the server speaks no MCP revision up to ${MODERN_REVISION}`);
}
