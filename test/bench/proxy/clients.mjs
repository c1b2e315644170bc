// Thin MCP clients. `send(id, text)` resolves to the one answer to a request, and rejects on none or several.
import { Pool } from 'undici';
import { onLines } from './streams.mjs';

const REVISION = '2025-11-25';
const ANSWER_TIMEOUT = 60_000;
const INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}';
const INITIALIZE = JSON.stringify({
  jsonrpc: '2.0',
  id: 0,
  method: 'initialize',
  params: { protocolVersion: REVISION, capabilities: {}, clientInfo: { name: 'load', version: '1.0.0' } },
});

/** A call of `echo`. `quotedText` is already JSON, so that a big text is encoded once. */
export const echoRequest = (id, quotedText) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"echo","arguments":{"serial":${id},"text":${quotedText}}}}`;

export const isEcho = ({ result }, id, text) =>
  result?.structuredContent?.serial === id && result.content[0].text === text;

export function stdioClient({ child, log }) {
  const waiting = new Map();
  let fault;
  const fail = (message) => {
    fault ??= new Error(message);
    for (const { reject } of waiting.values()) reject(fault);
  };
  const watchdog = setInterval(() => {
    const [id, oldest] = waiting.entries().next().value ?? [];
    if (oldest && Date.now() - oldest.sent > ANSWER_TIMEOUT) fail(`call ${id} was never answered`);
  }, 1000).unref();
  child.on('exit', () => fail(`the process ended:\n${log()}`));
  onLines(child.stdout, (line) => {
    const message = JSON.parse(line);
    if (message.method) return;
    const call = waiting.get(message.id);
    if (!waiting.delete(message.id)) return fail(`an answer that no call waits for: ${line.slice(0, 200)}`);
    call.resolve(message);
  });
  const send = (id, text) =>
    new Promise((resolve, reject) => {
      if (fault) return reject(fault);
      waiting.set(id, { resolve, reject, sent: Date.now() });
      child.stdin.write(`${text}\n`);
    });
  return {
    send,
    async open() {
      const answer = await send(0, INITIALIZE);
      child.stdin.write(`${INITIALIZED}\n`);
      return answer;
    },
    async close() {
      clearInterval(watchdog);
      if (fault) throw fault;
    },
  };
}

function messagesIn(type, text) {
  if (!type?.startsWith('text/event-stream')) return text ? [JSON.parse(text)] : [];
  const data = text.split('\n').filter((line) => line.startsWith('data:') && line.length > 6);
  return data.map((line) => JSON.parse(line.slice(5)));
}

/** One session. An answer with an HTTP error carries its `status`. */
export function httpClient(port) {
  const pool = new Pool(`http://127.0.0.1:${port}`, { headersTimeout: ANSWER_TIMEOUT, bodyTimeout: ANSWER_TIMEOUT });
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const request = (method, body) => pool.request({ path: '/mcp', method, headers, body });

  async function send(id, text) {
    const { statusCode: status, headers: received, body } = await request('POST', text);
    const reply = await body.text();
    if (received['mcp-session-id']) headers['mcp-session-id'] ??= received['mcp-session-id'];
    const answers = messagesIn(received['content-type'], reply).filter((message) => !message.method);
    // A request for a session that has ended may be refused before its body is read.
    if (answers.length !== 1 || (answers[0].id !== id && status !== 404)) {
      throw new Error(`call ${id} got HTTP ${status} with ${answers.length} answers: ${reply.slice(0, 300)}`);
    }
    return status === 200 ? answers[0] : { ...answers[0], status };
  }
  return {
    send,
    async open() {
      const answer = await send(0, INITIALIZE);
      headers['mcp-protocol-version'] = REVISION;
      if (answer.result) await (await request('POST', INITIALIZED)).body.dump();
      return answer;
    },
    async endSession() {
      if (headers['mcp-session-id']) await (await request('DELETE')).body.dump();
    },
    close: () => pool.close(),
  };
}
