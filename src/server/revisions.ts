import { RpcCode } from '../protocol/errors.js';
import { isObject, member, stringMember, type JsonObject } from '../protocol/json.js';
import { VERSION } from '../protocol/version.js';
import type { RequestMessage } from '../wire/message.js';
import type { RpcError } from './reply.js';

/** The HTTP headers that repeat a request's body. */
export interface Mirror {
  revision: string | undefined;
  method: string | undefined;
}

const MODERN = '2026-07-28';
const LEGACY = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
const UNSUPPORTED_REVISION = -32022;
const SERVER_INFO = { name: 'sightline', version: VERSION };

/** The revision that a request names for itself, as only those without a handshake do. */
export function revisionOf({ body }: RequestMessage): string | undefined {
  return stringMember(member(body.params, '_meta'), 'io.modelcontextprotocol/protocolVersion');
}

/** Why the request cannot be served in the revision that it claims, if it cannot. */
export function checkRevision(request: RequestMessage, mirror: Mirror | undefined): RpcError | undefined {
  const named = revisionOf(request);
  const header = mirror?.revision;
  if (named !== undefined && header !== undefined && named !== header) return mismatch('MCP-Protocol-Version');
  const requested = named ?? header;
  if (requested === undefined || LEGACY.includes(requested)) return undefined;
  if (requested !== MODERN) {
    if (request.method === 'initialize') return undefined;
    const data = { supported: [MODERN, ...LEGACY], requested };
    return { code: UNSUPPORTED_REVISION, message: 'Unsupported protocol version', data };
  }
  if (header !== undefined && mirror?.method !== request.method) return mismatch('Mcp-Method');
  const capabilities = member(member(request.body.params, '_meta'), 'io.modelcontextprotocol/clientCapabilities');
  if (named !== undefined && isObject(capabilities)) return undefined;
  return { code: RpcCode.invalidParams, message: 'Invalid params: _meta needs protocolVersion and clientCapabilities' };
}

function mismatch(header: string): RpcError {
  return { code: RpcCode.headerMismatch, message: `${header} does not match the body` };
}

export function initializeResult(params: unknown, capabilities: object): JsonObject {
  const protocolVersion = LEGACY.find((revision) => revision === member(params, 'protocolVersion')) ?? LEGACY[0];
  return { protocolVersion, capabilities, serverInfo: SERVER_INFO };
}

export function discoverResult(capabilities: object): JsonObject {
  return modernResult({ supportedVersions: [MODERN, ...LEGACY], capabilities, ttlMs: 0, cacheScope: 'private' });
}

export function modernResult(result: JsonObject): JsonObject {
  return { ...result, resultType: 'complete', _meta: { 'io.modelcontextprotocol/serverInfo': SERVER_INFO } };
}
