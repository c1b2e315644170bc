import { memberStart, skipSpace, valueEnd } from './scan.js';

const ID = String.raw`("(?:[^"\\\u0000-\u001f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){0,256}"|-?(?:0|[1-9]\d{0,39}))`;
const WHOLE_ID = new RegExp(`^${ID}$`);
// The SDKs write the id last, or just before `jsonrpc` or `method`.
const TRAILING_ID = new RegExp(
  String.raw`[,{]\s*"id"\s*:\s*${ID}\s*(?:,\s*"(?:jsonrpc|method)"\s*:\s*"[^"\\]{0,128}"\s*){0,2}\}\s*$`,
);

/** Finds what it can in a message that cannot be parsed: `head` is its beginning, and `tail` its end if that is apart. */
export function salvage(head: string, tail?: string): { idText?: string; isResponse: boolean; isRequest: boolean } {
  const start = skipSpace(head, 0);
  const has = (key: string): boolean => memberStart(head, start, key) >= 0;
  const idStart = memberStart(head, start, 'id');
  const idEnd = idStart < 0 ? head.length : valueEnd(head, idStart);
  const leading = idEnd < head.length ? WHOLE_ID.exec(head.slice(idStart, idEnd)) : null;
  const idText = (leading ?? TRAILING_ID.exec((tail ?? head).slice(-1024)))?.[1];
  const isRequest = has('method') || (tail !== undefined && has('params'));
  return {
    idText,
    isRequest,
    isResponse: has('result') || has('error') || (has('jsonrpc') && !isRequest && idText !== undefined),
  };
}
