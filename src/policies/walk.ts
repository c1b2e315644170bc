import type { KeyPath } from '../protocol/errors.js';
import { isArray, type JsonObject } from '../protocol/json.js';
import { RESERVED_META } from '../protocol/mcp.js';

/** Gives the text to put in place of `text`. `key` is the nearest name above it. `path` is only valid during the call. */
export type TextVisitor = (text: string, key: string, path: KeyPath) => string;

export interface WalkOptions {
  /** Also visit resource URIs. For policies that only read: a changed URI would point at nothing. */
  uris?: boolean;
  /** Numbers under a key that passes are visited as text. */
  numbersUnder?: RegExp;
}

/**
 * Who chose the keys of an object. In `protocol` MCP did, so some members are not text. In `free` a tool or a user did,
 * so keys are text too. `map` holds protocol objects by id, `meta` is `_meta`, and `schema` is a JSON Schema.
 */
type Region = 'protocol' | 'free' | 'map' | 'meta' | 'schema';

const words = (list: string): string[] => list.split(/\s+/);

const NOT_TEXT = new Set(
  words(`type role mimeType cursor nextCursor requestState taskId progressToken resultType requestId id toolUseId
    elicitationId model stopReason level logger method mode action status code cacheScope includeContext
    createdAt lastUpdatedAt lastModified protocolVersion blob`),
);
const NO_TEXT_WITHIN = new Set(words('toolChoice modelPreferences icons ref'));
const LOCATORS = new Set(words('uri uriTemplate url'));
const REGIONS = new Map<string, Region>([
  ...words(`content contents messages message resource resources resourceTemplates tools prompts roots error params
    result task tasks annotations elicitations`).map((key) => [key, 'protocol'] as const),
  ...words('inputSchema outputSchema requestedSchema').map((key) => [key, 'schema'] as const),
  ['inputRequests', 'map'],
  ['inputResponses', 'map'],
  ['_meta', 'meta'],
]);
/** A key is read again for each item under it, so only its end is kept. */
const MAX_LABEL = 64;
const BASE64_HEAD = /^[A-Za-z0-9+/]{40}/;
const NOT_BASE64 = /[^\w+/=\r\n-]/;

/** Visits every place in an MCP payload that holds text. The result shares each part that did not change. */
export function walkText(payload: unknown, visit: TextVisitor, options: WalkOptions = {}): unknown {
  const path: (string | number)[] = [];

  const walk = (value: unknown, region: Region, key: string): unknown => {
    if (typeof value === 'string') {
      return region !== 'schema' || key === 'description' || key === 'title' ? visit(value, key, path) : value;
    }
    if (typeof value === 'object' && value !== null) {
      return isArray(value) ? walkList(value, region, key) : walkObject(value as JsonObject, region, key);
    }
    if (typeof value !== 'number' || value < 1e8 || region !== 'free' || !options.numbersUnder?.test(key)) return value;
    const visited = visit(String(value), key, path);
    return visited === String(value) ? value : visited;
  };

  const walkList = (list: readonly unknown[], region: Region, key: string): unknown => {
    let copy: unknown[] | undefined;
    for (let index = 0; index < list.length; index++) {
      path.push(index);
      const item = walk(list[index], region, key);
      path.pop();
      if (!Object.is(item, list[index])) (copy ??= [...list])[index] = item;
    }
    return copy ?? list;
  };

  const walkObject = (object: JsonObject, region: Region, outerKey: string): unknown => {
    const keys = Object.keys(object);
    let changes: Map<string, [string, unknown]> | undefined;
    for (const key of keys) {
      const inner = regionOf(object, key, region, options);
      if (!inner) continue;
      path.push(key);
      const name = region === 'free' ? visit(key, '', path) : key;
      // `{ phone: { number: … } }` is labelled by the outer key.
      const label = key === 'number' || key === 'value' ? `${outerKey} ${key}` : name;
      const child = walk(object[key], inner, label.length > MAX_LABEL ? label.slice(-MAX_LABEL) : label);
      path.pop();
      if (name !== key || !Object.is(child, object[key])) (changes ??= new Map()).set(key, [name, child]);
    }
    return changes ? rebuild(object, keys, changes) : object;
  };

  return walk(payload, 'protocol', '');
}

/** The region of a member's value, or undefined when the member is not text. */
function regionOf(parent: JsonObject, key: string, region: Region, { uris }: WalkOptions): Region | undefined {
  if (region === 'schema') return region;
  if (region === 'map') return 'protocol';
  if (region === 'meta') return RESERVED_META.test(key) ? undefined : 'free';
  if (region === 'free') {
    const value = key === 'data' || key === 'blob' ? parent[key] : undefined;
    const isBinary =
      typeof value === 'string' && 'mimeType' in parent && BASE64_HEAD.test(value) && !NOT_BASE64.test(value);
    return isBinary ? undefined : region;
  }
  if (NO_TEXT_WITHIN.has(key)) return undefined;
  if (typeof parent[key] !== 'object') return isText(parent, key, uris) ? 'free' : undefined;
  // An elicitation's answer is keyed by the form's own fields.
  if (key === 'content' && 'action' in parent && !isArray(parent.content)) return 'free';
  return REGIONS.get(key) ?? 'free';
}

function isText(parent: JsonObject, key: string, uris = false): boolean {
  if (LOCATORS.has(key)) return uris;
  // A resource's name is a caption. Any other name is what a call refers to.
  if (key === 'name') return 'uri' in parent;
  if (key === 'data') return parent.type !== 'image' && parent.type !== 'audio';
  return !NOT_TEXT.has(key);
}

/** Keys that end up alike are numbered, so that no member is lost. */
function rebuild(object: JsonObject, keys: readonly string[], changes: Map<string, [string, unknown]>): JsonObject {
  const uses = new Map<string, number>();
  return Object.fromEntries(
    keys.map((key) => {
      const [name, value] = changes.get(key) ?? [key, object[key]];
      if (name === key) return [key, value];
      let unique: string;
      do {
        const count = (uses.get(name) ?? 0) + 1;
        uses.set(name, count);
        unique = count === 1 ? name : `${name}#${count}`;
      } while (Object.hasOwn(object, unique));
      return [unique, value];
    }),
  );
}
