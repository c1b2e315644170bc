// From revision 2026-07-28, HTTP headers repeat parts of the body. They must agree with it on the way in, and follow
// it after a mutation: a stale header would carry the unredacted value upstream.
import { isObject, member, stringMember } from '../protocol/json.js';
import { modernRevisionOf } from '../protocol/mcp.js';
import type { RequestMessage } from '../wire/message.js';
import type { ToolCatalog } from './tool-catalog.js';

/** By lower-case name. */
export type Headers = Readonly<Record<string, string | string[] | undefined>>;

const PARAM_PREFIX = 'mcp-param-';
const ENCODED = /^=\?base64\?(.*)\?=$/;
const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;
const PLAIN = /^(?![ \t])[\t\x20-\x7e]*(?<![ \t])$/;
const NAME_KEYS = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

export function isMirrored(header: string): boolean {
  return header === 'mcp-method' || header === 'mcp-name' || header.startsWith(PARAM_PREFIX);
}

/** Names the first header that disagrees with the body. A modern request must also have all of its headers. */
export function findMismatch(
  headers: Headers,
  { method, body: { params } }: RequestMessage,
  catalog: ToolCatalog,
): string | undefined {
  const revision = modernRevisionOf(params);
  const differs = (header: string, value: unknown): boolean =>
    headers[header] === undefined ? revision !== undefined && isPrimitive(value) : !mirrors(headers[header], value);
  if (revision !== undefined && headers['mcp-protocol-version'] !== revision) return 'MCP-Protocol-Version';
  if (headers['mcp-method'] === undefined ? revision !== undefined : headers['mcp-method'] !== method)
    return 'Mcp-Method';
  const nameKey = NAME_KEYS.get(method);
  if (nameKey !== undefined && differs('mcp-name', member(params, nameKey))) return 'Mcp-Name';
  if (method !== 'tools/call') return undefined;
  const args = member(params, 'arguments');
  const known = catalog.get(stringMember(params, 'name'))?.mirrored ?? [];
  return known.some(({ header, path }) => differs(header, valueAt(args, path))) ? 'Mcp-Param-*' : undefined;
}

/**
 * The mirrored headers for a request as it is forwarded. `incoming` are those that came with `before`; one that the
 * tool's schema does not explain follows the argument that it equals, and is left out if there is none.
 */
export function mirroredHeaders(
  method: string,
  before: unknown,
  after: unknown,
  incoming: Headers,
  catalog: ToolCatalog,
): Record<string, string> {
  const headers: Record<string, string> = {};
  const modern = modernRevisionOf(after) !== undefined;
  const set = (header: string, value: unknown): void => {
    if (isPrimitive(value) && (modern || incoming[header] !== undefined)) headers[header] = encode(String(value));
  };
  set('mcp-method', method);
  set('mcp-name', member(after, NAME_KEYS.get(method) ?? 'name'));
  if (method !== 'tools/call') return headers;

  const [argsBefore, args] = [member(before, 'arguments'), member(after, 'arguments')];
  const known = catalog.get(stringMember(after, 'name'))?.mirrored;
  for (const { header, path } of known ?? []) set(header, valueAt(args, path));
  const unexplained = Object.keys(incoming).filter(
    (name) => name.startsWith(PARAM_PREFIX) && !known?.some(({ header }) => header === name),
  );
  const successors = new Map<string, unknown>();
  if (unexplained.length > 0) collectSuccessors(argsBefore, args, successors);
  for (const header of unexplained) {
    const text = decode(String(incoming[header]));
    if (text !== undefined) set(header, successors.get(text));
  }
  return headers;
}

/** What each argument became, by its text before. Where several had the same text, one that changed wins. */
function collectSuccessors(before: unknown, after: unknown, successors: Map<string, unknown>): void {
  if (isObject(before))
    for (const key of Object.keys(before)) collectSuccessors(before[key], member(after, key), successors);
  else if (isPrimitive(before) && (after !== before || !successors.has(String(before))))
    successors.set(String(before), after);
}

function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce(member, value);
}

function isPrimitive(value: unknown): value is string | number | boolean {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}

function mirrors(header: Headers[string], value: unknown): boolean {
  const text = typeof header === 'string' ? decode(header) : undefined;
  if (text === undefined || !isPrimitive(value)) return false;
  return typeof value === 'number' ? /^-?\d+(?:\.\d+)?$/.test(text) && Number(text) === value : text === String(value);
}

function decode(header: string): string | undefined {
  const encoded = ENCODED.exec(header)?.[1];
  if (encoded === undefined) return PLAIN.test(header) ? header : undefined;
  return BASE64.test(encoded) ? Buffer.from(encoded, 'base64').toString() : undefined;
}

function encode(value: string): string {
  return value !== '' && PLAIN.test(value) && !ENCODED.test(value)
    ? value
    : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}
