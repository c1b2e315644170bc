import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { eventsUnder } from '../bench/proxy/evidence.mjs';
import { startHttpServer, startPairing } from './conformance/pairings.js';
import { installConformance, requiredScenarios, runConformance } from './services/conformance.mjs';

/**
 * Over stdio the SDK's server checks the revision of a connection's first message only, so it answers a later call
 * that names an unknown one. And the proxy answers a lone result as JSON, which leaves no event stream to check.
 */
const DIFFERS_ON_STDIO =
  /^sep-2575-(server-unsupported-version-error|http-server-unsupported-version-400):|^server-sse-streams-functional: SUCCESS/;

/** Each scenario's verdicts, without the entries that only log traffic. */
async function verdictsAt(url, revision) {
  const describeCheck = ({ id, status }) => `${id}: ${status}`;
  return Object.fromEntries(
    Object.entries(await runConformance(url, revision)).map(([scenario, checks]) => [
      scenario,
      checks.filter(({ status }) => status !== 'INFO').map(describeCheck),
    ]),
  );
}

async function verdictsThroughProxy(back, revision) {
  const { url, auditDir, stop } = await startPairing({ front: 'http', back }, { module: 'pass-all.mjs' });
  onTestFinished(stop);
  const verdicts = await verdictsAt(url, revision);
  const intercepted = new Set();
  for await (const { data } of eventsUnder(auditDir)) if (data.steps?.length === 2) intercepted.add(data.event);
  const events = ['tools/call', 'resources/read', 'prompts/get', 'sampling/createMessage', 'elicitation/create'];
  expect([...intercepted]).toEqual(expect.arrayContaining(events));
  return verdicts;
}

beforeAll(() => void installConformance());

describe.each(['2025-11-25', '2026-07-28'])('the official conformance suite for %s', (revision) => {
  let direct;
  const required = (verdicts) => Object.fromEntries(requiredScenarios(revision).map((name) => [name, verdicts[name]]));

  beforeAll(async () => {
    const server = await startHttpServer();
    direct = await verdictsAt(server.url, revision).finally(server.stop);
  });

  it('passes every required scenario directly', () => {
    const passes = (checks) => checks?.length > 0 && checks.every((check) => check.endsWith(': SUCCESS'));
    const scenarios = Object.entries(required(direct));
    expect(scenarios.length).toBeGreaterThanOrEqual(30);
    expect(scenarios.filter(([, checks]) => !passes(checks))).toEqual([]);
  });

  it('gives the same result through the proxy, the unscored scenarios included', async () => {
    expect(await verdictsThroughProxy('http', revision)).toEqual(direct);
  });

  it('passes the required scenarios with the server on stdio, but for what that changes in the server', async () => {
    const comparable = (verdicts) =>
      Object.values(required(verdicts)).map((checks) => checks.filter((check) => !DIFFERS_ON_STDIO.test(check)));
    const verdicts = await verdictsThroughProxy('stdio', revision);
    expect(comparable(verdicts)).toEqual(comparable(direct));
  });
});
