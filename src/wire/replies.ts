export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

/** `idText` is JSON text, so that a number keeps its digits. */
export function errorText(idText: string | undefined, error: RpcError): string {
  return `{"jsonrpc":"2.0","id":${idText ?? 'null'},"error":${JSON.stringify(error)}}`;
}

export function resultText(idText: string, result: unknown): string {
  return `{"jsonrpc":"2.0","id":${idText},"result":${JSON.stringify(result)}}`;
}
