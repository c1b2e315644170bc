// The floor: parses each message and forwards its text. `[--port N] (--upstream URL | -- COMMAND…)`
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { parseArgs } from 'node:util';
import { onBody, onLines } from './streams.mjs';

const options = { port: { type: 'string' }, upstream: { type: 'string' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const JSON_TYPE = { 'content-type': 'application/json' };

function startChild(onMessage) {
  const child = spawn(positionals[0], positionals.slice(1), { stdio: ['pipe', 'pipe', 'inherit'] });
  onLines(child.stdout, (line) => onMessage(JSON.parse(line), line));
  child.on('exit', () => process.exit());
  return child.stdin;
}

function toChild() {
  const waiting = new Map();
  const input = startChild(({ id }, line) => {
    waiting.get(id).writeHead(200, JSON_TYPE).end(line);
    waiting.delete(id);
  });
  return ({ id }, text, response) => {
    if (id === undefined) response.writeHead(202).end();
    else waiting.set(id, response);
    input.write(`${text}\n`);
  };
}

async function toUrl() {
  const { Pool } = await import('undici');
  const { origin, pathname } = new URL(values.upstream);
  const pool = new Pool(origin);
  return async (_message, text, response) => {
    const { statusCode, body } = await pool.request({ path: pathname, method: 'POST', headers: JSON_TYPE, body: text });
    const reply = await body.text();
    if (reply) JSON.parse(reply);
    response.writeHead(statusCode, JSON_TYPE).end(reply);
  };
}

if (values.port) {
  const forward = values.upstream ? await toUrl() : toChild();
  createServer({ keepAliveTimeout: 60_000 }, (request, response) =>
    onBody(request, (body) => {
      const text = body.toString();
      forward(JSON.parse(text), text, response);
    }),
  ).listen(Number(values.port), '127.0.0.1');
} else {
  const input = startChild((_message, line) => process.stdout.write(`${line}\n`));
  onLines(process.stdin, (line) => JSON.parse(line) && input.write(`${line}\n`));
  process.stdin.on('end', () => input.end());
}
