// A stdio MCP server without an SDK, so that tests control every byte. A tool's name says what it does.
import { createInterface } from 'node:readline';

const seen = [];
const asked = new Map();
let stored;
const write = (line) => process.stdout.write(`${line}\n`);
const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
});

const tools = {
  echo: (args) => text(args),
  /** Every line received so far, in a field that the text policies leave alone. */
  seen: () => ({
    content: [{ type: 'image', mimeType: 'image/png', data: Buffer.from(JSON.stringify(seen)).toString('base64') }],
  }),
  result: ({ result }) => result,
  /** Writes base64 `lines` as they are, with ID replaced by the call's id. */
  raw: ({ lines }, { id }) =>
    void lines.forEach((line) => write(Buffer.from(line, 'base64').toString().replaceAll('ID', JSON.stringify(id)))),
  big: ({ bytes }) => text('x'.repeat(bytes)),
  deep: ({ depth }, { id }) =>
    void write(`{"jsonrpc":"2.0","result":{"a":${'['.repeat(depth)}${']'.repeat(depth)}},"id":${id}}`),
  hang: () => {},
  sleep: ({ ms, say = 'awake' }) => new Promise((done) => setTimeout(done, ms, text(say))),
  exit: ({ code }) => process.exit(code),
  set: ({ value }) => text((stored = value)),
  get: () => text(stored ?? 'nothing'),
  pid: () => text(String(process.pid)),
  env: ({ name }) => text(process.env[name] ?? 'unset'),
  /** Sends `notifications`, then asks the client `request` if there is one, and answers with the client's reply. */
  async ask({ notifications = [], request }) {
    notifications.forEach(send);
    if (!request) return text('done');
    send(request);
    return text(await new Promise((done) => asked.set(request.id, done)));
  },
};

if (process.env.PUPPET_BANNER) write(process.env.PUPPET_BANNER);
createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const message = JSON.parse(line);
    const { id, method, params } = message;
    if (params?.name !== 'seen' && !process.env.PUPPET_FORGETS) seen.push(line);
    if (method === undefined) return asked.get(id)?.(message);
    if (id === undefined) return;
    if (method === 'initialize') {
      return send({
        id,
        result: {
          protocolVersion: params.protocolVersion,
          capabilities: { tools: {} },
          serverInfo: { name: 'puppet', version: '1' },
        },
      });
    }
    const result =
      method === 'tools/call'
        ? await (tools[params.name] ?? tools.echo)(params.arguments, message)
        : (params?.reply ?? {});
    if (result !== undefined) send({ result, id });
  })
  .on('close', () => process.exit(0));
