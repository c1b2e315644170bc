import { randomUUID } from 'node:crypto';
import type { Exchange } from '../boundary/exchange.js';
import type { ToolCatalog } from '../boundary/tool-catalog.js';
import { within } from '../protocol/eventually.js';
import { isObject, member, stringMember } from '../protocol/json.js';
import { ACCEPT, type HttpClient } from './http-client.js';

const MOST_PAGES = 32;
const PAGE_TIMEOUT_MS = 5000;

/** Lists the tools of a modern upstream on behalf of `call`, until its tool turns up. The list goes to no client. */
export async function learnTools(client: HttpClient, call: Exchange, catalog: ToolCatalog): Promise<void> {
  const meta = member(call.params, '_meta');
  const { progressToken, ..._meta } = isObject(meta) ? meta : { progressToken: undefined };
  const headers = { accept: ACCEPT, 'mcp-protocol-version': call.revision, 'mcp-method': 'tools/list' };
  let cursor: string | undefined;
  for (let page = 0; page < MOST_PAGES && !call.isOver; page++) {
    const body = JSON.stringify({ jsonrpc: '2.0', id: randomUUID(), method: 'tools/list', params: { cursor, _meta } });
    let result: unknown;
    let abort = (): void => {};
    const listed = new Promise((onEnd) => {
      abort = client.send(
        { method: 'POST', headers, body },
        { onEnd, onMessage: (message) => (result ??= member(member(message, 'body'), 'result')) },
      );
    });
    await within(PAGE_TIMEOUT_MS, listed);
    abort();
    cursor = stringMember(result, 'nextCursor');
    if (catalog.learn(result).includes(call.tools?.at(-1) ?? '') || cursor === undefined) return;
  }
}
