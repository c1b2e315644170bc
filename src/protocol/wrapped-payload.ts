// Some dialects send a payload inside a part of its JSON-RPC message, rather than bare.
import { isObject, type JsonObject } from './json.js';

const JSON_RPC_KEYS = new Set(['jsonrpc', 'id', 'method', 'params', 'result', 'error']);

export function hasOnlyJsonRpcKeys(value: unknown): value is JsonObject {
  return isObject(value) && Object.keys(value).every((key) => JSON_RPC_KEYS.has(key));
}

export function isWrapped(payload: unknown, event: string): payload is JsonObject {
  return isObject(payload) && payload.method === event && hasOnlyJsonRpcKeys(payload);
}
