import colors from 'picocolors';
import { expect, it } from 'vitest';
import { findWaterfalls } from '../../src/rollout/trace.js';
import { renderWaterfall } from '../../src/rollout/waterfall-text.js';
import { call, step } from './events.mjs';

const active = (name, result, durationMs) => step(name, result, { mode: 'active', durationMs });

async function draw(events) {
  const { waterfalls } = await findWaterfalls([events], { limit: 1 });
  return renderWaterfall(waterfalls[0], colors.createColors(false), 94);
}

it('draws each step where it ran, and blames the slowest that the caller waited for', async () => {
  const events = call({
    id: '4bf92f35-77b3-4da6-a3ce-929d0e0e4736',
    request: [
      active('redact', 'change', 10),
      active('scanner', 'failOpen', 40),
      step('trial', 'deny', { durationMs: 45 }),
    ],
    upstreamMs: 30,
    response: [active('redact', 'keep', 20)],
  });
  expect(await draw(events)).toMatchInlineSnapshot(`
    "tools/call echo  100 ms  ok
    trace 4bf92f3577b34da6a3ce929d0e0e4736  files  2026-03-02 09:00:00 UTC
      chain request      │──────────────              │  50.0 ms
        mutate redact    │███                         │  10.0 ms  mutated, changed
        validate scanner │  ███████████               │  40.0 ms  failed (unreachable), failed open
        validate trial   │              ░░░░░░░░░░░░░ │  45.0 ms  audit: violated, would block
      upstream           │              ████████      │  30.0 ms  ok
      chain response     │                      ──────│  20.0 ms
        mutate redact    │                      ██████│  20.0 ms  unchanged
      ░ audit mode: the caller did not wait for it
      Slowest interceptor: scanner, 40.0 ms (40% of the call)
    "
  `);
});

it('shows who blocked a call, and a step that was never recorded', async () => {
  const [decision] = call({ request: [active('guard', 'deny', 2), step('trial')] });
  const text = await draw([decision]);
  expect(text).toContain('blocked by guard');
  expect(text).toMatch(/validate trial .* never recorded/);
  expect(text).not.toContain('upstream');
});

it('keeps the slowest calls, slowest first, and finds one by the start of its trace id', async () => {
  const events = [5, 90, 20, 70, 1].flatMap((upstreamMs) => call({ upstreamMs }));
  const slowest = await findWaterfalls([events], { limit: 3 });
  expect(slowest).toMatchObject({
    matched: 5,
    waterfalls: [{ durationMs: 90 }, { durationMs: 70 }, { durationMs: 20 }],
  });
  const traceId = events[0].traceparent.slice(3, 15);
  expect(await findWaterfalls([events], { traceId, limit: 3 })).toMatchObject({ waterfalls: [{ durationMs: 5 }] });
});

it('lets no control character from the log reach the terminal', async () => {
  const text = 'x\u001b[2J\u009b\r\u202e';
  const output = await draw(call({ tool: text, service: text, request: [active(text, 'deny', 1)] }));
  expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
});
