import type { JsonObject } from '../protocol/json.js';

export interface RpcError {
  code: number;
  message: string;
  data?: JsonObject;
}

/** The body of a JSON-RPC response. */
export type Reply = { result: JsonObject } | { error: RpcError };

export function errorReply(code: number, message: string, data?: JsonObject): { error: RpcError } {
  return { error: data ? { code, message, data } : { code, message } };
}
