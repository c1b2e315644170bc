import type { OutgoingHttpHeaders } from 'node:http';
import { isMirrored, type Headers } from '../boundary/mirrored-headers.js';

const PER_CONNECTION =
  'connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding upgrade';
const OF_THE_BODY = 'content-length content-type content-encoding content-digest content-md5 etag';
// A Location would lead the client round the proxy.
const NOT_RETURNED = new Set(`${PER_CONNECTION} ${OF_THE_BODY} date location alt-svc`.split(' '));
const NOT_SENT = new Set(
  `${PER_CONNECTION} ${OF_THE_BODY} host origin expect accept-encoding mcp-session-id`.split(' '),
);
const CREDENTIALS = new Set(['authorization', 'cookie', 'set-cookie', 'dpop']);

/** The caller's headers that go upstream. The mirrored ones and the session's are added by whoever knows them. */
export function upstreamHeaders(headers: Headers, passthrough: boolean): Record<string, string | string[] | undefined> {
  return without(headers, (name) => NOT_SENT.has(name) || isMirrored(name) || (!passthrough && CREDENTIALS.has(name)));
}

export function returnedHeaders(headers: Headers, passthrough: boolean): OutgoingHttpHeaders {
  return without(
    headers,
    (name) => NOT_RETURNED.has(name) || name.startsWith('access-control-') || (!passthrough && CREDENTIALS.has(name)),
  );
}

function without(
  headers: Headers,
  isLeftOut: (name: string) => boolean,
): Record<string, string | string[] | undefined> {
  const kept: Record<string, string | string[] | undefined> = {};
  for (const name of Object.keys(headers)) if (!isLeftOut(name)) kept[name] = headers[name];
  return kept;
}
