import { isUtf8 } from 'node:buffer';
import { RpcCode } from '../protocol/errors.js';
import { hasLookalike, PROTOCOL_KEYS } from './lookalikes.js';
import { arrayItems, measure, textAt } from './scan.js';
import { salvage } from './salvage.js';

export type RequestId = string | number;
export type JsonRpcBody = Readonly<Record<string, unknown>>;

interface Parsed {
  /** Exactly as it arrived. */
  readonly text: string;
  /** Deeply frozen. */
  readonly body: JsonRpcBody;
}

export interface RequestMessage extends Parsed {
  readonly kind: 'request';
  readonly id: RequestId;
  readonly method: string;
}

export interface NotificationMessage extends Parsed {
  readonly kind: 'notification';
  readonly method: string;
}

export interface ResponseMessage extends Parsed {
  readonly kind: 'response';
  /** Null on an error about a message whose id could not be read. */
  readonly id: RequestId | null;
}

export type Message = RequestMessage | NotificationMessage | ResponseMessage;

/** Something that must not be forwarded. */
export interface Fault {
  readonly kind: 'fault';
  readonly reason: 'malformed' | 'ambiguous' | 'limit';
  /** A fixed phrase, never the sender's text. */
  readonly detail: string;
  readonly code: number;
  /** The id as JSON text, where it could be found. */
  readonly idText?: string;
  /** Whether it looks like an answer to a request, so that the waiting side should hear of it. */
  readonly isResponse: boolean;
  /** Whether it names a method, so that its sender may be waiting. */
  readonly isRequest: boolean;
}

export interface Batch {
  readonly kind: 'batch';
  readonly members: readonly (Message | Fault)[];
}

/** The two ends of something too large to keep. */
export interface Oversized {
  readonly head: string;
  readonly tail: string;
}

export type Frame = Buffer | string | Oversized;

const LARGEST_BATCH = 1024;

/** Reads one frame. Whatever two JSON-RPC parsers could read differently is a fault. */
export function parseMessage(frame: Frame, maxDepth: number): Message | Batch | Fault {
  if (typeof frame !== 'string' && !Buffer.isBuffer(frame)) {
    return fault('limit', 'limits.messageSize', RpcCode.invalidRequest, frame.head, frame.tail);
  }
  const text = frame.toString();
  if (typeof frame !== 'string' && !isUtf8(frame))
    return fault('malformed', 'not valid UTF-8', RpcCode.parseError, text);
  const shape = measure(text, maxDepth);
  if (shape.depth > maxDepth) return fault('limit', 'limits.depth', RpcCode.invalidRequest, text);
  const items = arrayItems(text, LARGEST_BATCH + 1);
  if (items.length > LARGEST_BATCH)
    return fault('limit', `limit of ${LARGEST_BATCH} messages in a batch`, RpcCode.invalidRequest, '');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return fault('malformed', 'not valid JSON', RpcCode.parseError, text);
  }
  if (Array.isArray(value) && value.length > 0) {
    return {
      kind: 'batch',
      members: items.map(
        (item) => (item.startsWith('[') ? notJsonRpc('') : parseMessage(item, maxDepth)) as Message | Fault,
      ),
    };
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return notJsonRpc('');
  if (freezeAndCount(value) !== shape.members) return ambiguous('a key appears twice', text);
  return classify(value as JsonRpcBody, text);
}

function classify(body: JsonRpcBody, text: string): Message | Fault {
  const { id, method, params, result, error } = body;
  if (
    hasLookalike(body, PROTOCOL_KEYS.envelope) ||
    hasLookalike(params, PROTOCOL_KEYS.request) ||
    hasLookalike(result, PROTOCOL_KEYS.response)
  ) {
    return ambiguous('a protocol key is spelled in another case', text);
  }
  // Hand-written servers often send the unused one of result and error as null.
  const hasResult = error == null ? result !== undefined : result != null;
  const parts = Number(method !== undefined) + Number(hasResult) + Number(error != null);
  if (parts > 1) return ambiguous('more than one of method, result and error', text);
  if (parts === 0 || body.jsonrpc !== '2.0') return notJsonRpc(text);
  const hasId = typeof id === 'string' || (typeof id === 'number' && Number.isFinite(id));
  if (method === undefined) {
    if (params !== undefined) return ambiguous('a response with params', text);
    return hasId || (id == null && error != null)
      ? { kind: 'response', id: hasId ? id : null, body, text }
      : notJsonRpc(text);
  }
  if (typeof method !== 'string') return notJsonRpc(text);
  // Some servers would read an array as named params, which no interceptor expects.
  if (params != null && (typeof params !== 'object' || Array.isArray(params)))
    return ambiguous('params is not an object', text);
  if (hasId) return { kind: 'request', id, method, body, text };
  return id === undefined
    ? { kind: 'notification', method, body, text }
    : ambiguous('the id is not a string or a number', text);
}

/** Freezes a parsed value, and counts the object members in it. */
function freezeAndCount(value: object): number {
  const children: unknown[] = Array.isArray(value) ? value : Object.values(value);
  let members = children === value ? 0 : children.length;
  for (const child of children) if (typeof child === 'object' && child !== null) members += freezeAndCount(child);
  Object.freeze(value);
  return members;
}

function fault(reason: Fault['reason'], detail: string, code: number, head: string, tail?: string): Fault {
  return { kind: 'fault', reason, detail, code, ...salvage(head, tail) };
}

function ambiguous(detail: string, text: string): Fault {
  return fault('ambiguous', detail, RpcCode.invalidRequest, text);
}

function notJsonRpc(text: string): Fault {
  return fault('malformed', 'not a JSON-RPC 2.0 message', RpcCode.invalidRequest, text);
}

/** A message's id as JSON text, with a number's digits as they were written. */
export function idTextOf({ id, text }: RequestMessage | ResponseMessage): string {
  return typeof id === 'number' && !Number.isSafeInteger(id) ? (textAt(text, ['id']) ?? 'null') : JSON.stringify(id);
}
