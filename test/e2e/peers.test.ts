import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectSdk1, connectSdk2 } from '../stack/conformance/clients.js';
import { PAIRINGS, SEEN, startPairing } from '../stack/conformance/pairings.js';

const MODERN = '2026-07-28';
const WATCHED = 'test://watched-resource';
const PATIENT = { timeout: 15_000 };
const CLIENTS = [
  { name: 'SDK 1.x', connect: connectSdk1 },
  { name: 'SDK 2.x, legacy', connect: connectSdk2 },
  {
    name: 'SDK 2.x, modern',
    modern: true,
    connect: (pairing) => connectSdk2(pairing, { versionNegotiation: { mode: 'auto' } }),
  },
];

describe.each(PAIRINGS)('$front to $back', ({ front, back }) => {
  let pairing;
  beforeAll(async () => {
    pairing = await startPairing({ front, back });
  });
  afterAll(() => pairing?.stop());

  describe.each(CLIENTS)('$name', ({ connect, modern }) => {
    let peer;
    beforeAll(async () => {
      peer = await connect(pairing);
    });
    afterAll(() => peer?.client.close());
    const notified = (method) => peer.notified.filter((notification) => notification.method === method);

    it('intercepts tools, resources and prompts in both phases', async () => {
      expect((await peer.client.listTools()).tools.map(({ name }) => name)).toContain('echo_region');
      expect(await peer.call('echo_region', { region: '<tools/call response>' })).toBe(SEEN);
      const { contents } = await peer.client.readResource({ uri: 'test://template/7/data' });
      expect(contents[0].text).toBe('{"id":"7"}');
      const { messages } = await peer.client.getPrompt({
        name: 'test_prompt_with_arguments',
        arguments: { arg1: '<prompts/get request>', arg2: '<prompts/get response>' },
      });
      expect(messages[0].content.text).toContain(`arg1='${SEEN}', arg2='${SEEN}'`);
    });

    // The modern HTTP server refuses a call whose `Mcp-Param-Region` header is missing or differs from the body.
    it('keeps a mirrored argument acceptable, changed or not', async () => {
      await peer.client.listTools();
      expect(await peer.call('echo_region', { region: 'eu-west' })).toBe('eu-west');
      expect(await peer.call('echo_region', { region: '<tools/call request>' })).toBe(SEEN);
    });

    it('delivers progress in order', async () => {
      const seen = [];
      await peer.call('test_tool_with_progress', {}, { onprogress: ({ progress }) => seen.push(progress) });
      // The SDKs drop a notification that they read together with the result, as the last one may be.
      expect(seen.length).toBeGreaterThan(0);
      expect(seen).toEqual([0, 50, 100].slice(0, seen.length));
    });

    it('intercepts sampling, elicitation and roots asked in one call', async () => {
      const [elicited, sampled, listed] = JSON.parse(
        (await peer.call('test_input_required_result_multiple_inputs')).replace('state-ok ', ''),
      );
      expect([elicited.content.name, sampled.content.text, listed.roots[0].name]).toEqual([SEEN, SEEN, SEEN]);
    });

    it('carries signed state over several rounds', async () => {
      expect(await peer.call('test_input_required_result_multi_round')).toBe(`${SEEN} likes ${SEEN}`);
    });

    it('cancels a call at the server, and goes on', async () => {
      const label = crypto.randomUUID();
      const abort = new AbortController();
      const outcome = peer.call('wait_for_cancel', { label }, { signal: abort.signal }).catch(() => 'rejected');
      await expect.poll(() => peer.call('wait_state', { label }), PATIENT).toBe('waiting');
      abort.abort();
      expect(await outcome).toBe('rejected');
      await expect.poll(() => peer.call('wait_state', { label }), PATIENT).toBe('cancelled');
    });

    it('delivers updates to a subscriber', async () => {
      const subscription = modern
        ? await peer.client.listen({ resourceSubscriptions: [WATCHED] })
        : await peer.client.subscribeResource({ uri: WATCHED });
      // A legacy client opens its GET stream in the background, so an early update may find none.
      const touch = async () => {
        await peer.call('touch_watched_resource');
        return notified('notifications/resources/updated')[0]?.params.uri;
      };
      await expect.poll(touch, PATIENT).toBe(WATCHED);
      await subscription.close?.();
    });

    if (modern) {
      it('lets the two ends agree on the modern revision', () => {
        expect(peer.client.getNegotiatedProtocolVersion()).toBe(MODERN);
      });
    } else {
      it("intercepts the server's own request", async () => {
        await peer.call('test_sampling', { prompt: '<sampling/createMessage request>' });
        expect(peer.asked.at(-1).messages[0].content.text).toBe(SEEN);
      });

      it('intercepts a result that comes after the server broke its stream', async () => {
        expect(await peer.call('test_reconnection', { text: '<tools/call response>' }, PATIENT)).toBe(SEEN);
      });
    }
  });

  const older = ['2025-06-18', '2025-03-26', ...(front === 'stdio' && back === 'stdio' ? ['2024-11-05'] : [])];
  it.each(older)('works on revision %s', async (revision) => {
    const { client, call } = await connectSdk2(pairing, { supportedProtocolVersions: [revision] });
    try {
      expect(client.getNegotiatedProtocolVersion()).toBe(revision);
      expect(await call('test_sampling', { prompt: 'Hello' })).toBe(`LLM response: ${SEEN}`);
    } finally {
      await client.close();
    }
  });
});
