// Some parsers match keys without regard to case, and would read `Method` where we see an unknown field.

interface ProtocolKeys {
  readonly exact: ReadonlySet<string>;
  readonly folded: ReadonlySet<string>;
}

export const PROTOCOL_KEYS = {
  envelope: keysOf('jsonrpc id method params result error'),
  request: keysOf(
    'name uri arguments _meta task taskId requestId requestState inputResponses notifications messages maxTokens requestedSchema',
  ),
  response: keysOf(
    '_meta resultType inputRequests task taskId result content contents structuredContent tools messages',
  ),
  /** On the way to an embedded payload. */
  carrier: keysOf('method params resourceSubscriptions elicitations code data result error inputRequests'),
};

export function hasLookalike(value: unknown, { exact, folded }: ProtocolKeys): boolean {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
  return Object.keys(value).some((key) => !exact.has(key) && folded.has(fold(key)));
}

/** Go's Unicode case folding, under which the long s and the Kelvin sign are letters too. */
function fold(key: string): string {
  return key.toLowerCase().toUpperCase();
}

function keysOf(list: string): ProtocolKeys {
  const keys = list.split(' ');
  return { exact: new Set(keys), folded: new Set(keys.map(fold)) };
}
