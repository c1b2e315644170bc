import { RpcCode } from '../protocol/errors.js';
import { isObject, member, type JsonObject } from '../protocol/json.js';
import {
  LEGACY_REVISIONS,
  MetaKey,
  MODERN_REVISION,
  modernRevisionOf,
  NEWEST_LEGACY_REVISION,
} from '../protocol/mcp.js';
import { IMPLEMENTATION } from '../protocol/version.js';
import type { RequestMessage } from '../wire/message.js';
import type { RpcError } from './reply.js';

/** The HTTP headers that repeat a request's body. */
export interface Mirror {
  revision: string | undefined;
  method: string | undefined;
}

const SUPPORTED = [MODERN_REVISION, ...LEGACY_REVISIONS];

/** Why the request cannot be served in the revision that it claims, if it cannot. */
export function checkRevision(request: RequestMessage, mirror: Mirror | undefined): RpcError | undefined {
  const named = modernRevisionOf(request.body.params);
  const header = mirror?.revision;
  if (named !== undefined && header !== undefined && named !== header) return mismatch('MCP-Protocol-Version');
  const requested = named ?? header;
  if (requested === undefined || LEGACY_REVISIONS.includes(requested)) return undefined;
  if (requested !== MODERN_REVISION) {
    if (request.method === 'initialize') return undefined;
    const data = { supported: SUPPORTED, requested };
    return { code: RpcCode.unsupportedRevision, message: 'Unsupported protocol version', data };
  }
  if (header !== undefined && mirror?.method !== request.method) return mismatch('Mcp-Method');
  const capabilities = member(member(request.body.params, '_meta'), MetaKey.clientCapabilities);
  if (named !== undefined && isObject(capabilities)) return undefined;
  return { code: RpcCode.invalidParams, message: 'Invalid params: _meta needs protocolVersion and clientCapabilities' };
}

function mismatch(header: string): RpcError {
  return { code: RpcCode.headerMismatch, message: `${header} does not match the body` };
}

export function initializeResult(params: unknown, capabilities: object): JsonObject {
  const protocolVersion =
    LEGACY_REVISIONS.find((revision) => revision === member(params, 'protocolVersion')) ?? NEWEST_LEGACY_REVISION;
  return { protocolVersion, capabilities, serverInfo: IMPLEMENTATION };
}

export function discoverResult(capabilities: object): JsonObject {
  return modernResult({ supportedVersions: SUPPORTED, capabilities, ttlMs: 0, cacheScope: 'private' });
}

export function modernResult(result: JsonObject): JsonObject {
  return { ...result, resultType: 'complete', _meta: { [MetaKey.serverInfo]: IMPLEMENTATION } };
}
