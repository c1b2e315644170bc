// One proxy under test with its callers. Any call with no answer, two answers or a wrong one throws.
import { setTimeout as sleep } from 'node:timers/promises';
import { echoRequest, httpClient, isEcho, stdioClient } from '../proxy/clients.mjs';
import { CLI, freePort, here, startProgram } from '../proxy/program.mjs';
import { privateFolders, writeConfig } from '../proxy/subjects.mjs';
import { childrenOf } from './processes.mjs';

const TEXT = ''.padEnd(1000, 'A long and uneventful day. ');
const QUOTED = JSON.stringify(TEXT);
const SESSIONS = 2;
const IN_FLIGHT_PER_SESSION = 8;
const CALLS_PER_SESSION = 500;

/** Without `upstreamUrl`, each session has a child on stdio. */
export async function startLane({ name, front, upstreamUrl, folder, config }) {
  const port = front === 'http' ? await freePort() : undefined;
  const args = ['--expose-gc', CLI, 'proxy', '--config', writeConfig(folder, name, { ...config, service: name })];
  if (port) args.push('--listen', `127.0.0.1:${port}`);
  args.push(...(upstreamUrl ? ['--upstream', upstreamUrl] : ['--', process.execPath, here('upstream.mjs')]));
  const env = { ...privateFolders(folder), OTEL_METRIC_EXPORT_INTERVAL: '2000', OTEL_METRIC_EXPORT_TIMEOUT: '2000' };
  const program = await startProgram(args, { port, env });
  const pipe = port ? undefined : stdioClient(program);
  await pipe?.open();

  const totals = { answered: 0, refused: 0, sessions: 0 };
  const childrenSeen = new Set();
  const children = () => childrenOf(program.child.pid).map((pid) => (childrenSeen.add(pid), pid));
  let lastId = 0;

  async function call(client) {
    const id = ++lastId;
    const answer = await client.send(id, echoRequest(id, QUOTED));
    if (answer.error) lane.lastError = answer.error;
    else if (!isEcho(answer, id, TEXT)) throw new Error(`${name}: a wrong answer: ${JSON.stringify(answer)}`);
    totals[answer.error ? 'refused' : 'answered']++;
    return answer;
  }

  /** Makes calls while `take()` allows, until the session has had its share or is gone. */
  async function runSession(take) {
    const client = pipe ?? httpClient(port);
    let left = CALLS_PER_SESSION;
    if (!pipe && (await client.open()).error) {
      // The call that needed this session has failed with it.
      if (take()) totals.refused++;
      left = 0;
    } else if (!pipe) totals.sessions++;
    if (!upstreamUrl) children();
    const work = async () => {
      while (left-- > 0 && take()) if ((await call(client)).status === 404) left = 0;
    };
    await Promise.all(Array.from({ length: IN_FLIGHT_PER_SESSION }, work));
    if (pipe) return;
    await client.endSession();
    await client.close();
  }

  /** Resolves to the number of calls that were answered with an error. `midway` runs while calls are in flight. */
  async function run(calls, midway) {
    const before = totals.refused;
    let left = calls;
    let event;
    const take = () => {
      if (left === Math.ceil(calls / 2)) event = midway?.();
      return left-- > 0;
    };
    const caller = async () => {
      while (left > 0) await runSession(take);
    };
    await Promise.all(Array.from({ length: Math.min(SESSIONS, calls) }, caller));
    await event;
    return totals.refused - before;
  }

  const lane = {
    name,
    program,
    totals,
    children,
    childrenSeen,
    run,
    crashChildren() {
      if (!upstreamUrl) for (const pid of children()) process.kill(pid, 'SIGKILL');
    },
    async recover() {
      for (const deadline = Date.now() + 30_000; (await run(1)) > 0; await sleep(250)) {
        if (Date.now() > deadline) throw new Error(`${name} never recovered: ${JSON.stringify(lane.lastError)}`);
      }
    },
    async stop() {
      await pipe?.close();
      return program.stop();
    },
  };
  return lane;
}
