import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { PAIRINGS, SEEN, startPairing } from './conformance/pairings.js';
import { installPython } from './services/python.mjs';

const CLIENT = fileURLToPath(new URL('conformance/client.py', import.meta.url));

describe.each(PAIRINGS)('the Python client, $front to $back', (sides) => {
  let python, pairing;
  beforeAll(async () => {
    python = await installPython();
    pairing = await startPairing(sides);
  });
  afterAll(() => pairing?.stop());

  it.each([
    ['legacy', '2025-11-25'],
    ['auto', '2026-07-28'],
  ])('is intercepted in %s mode, on %s', async (mode, revision) => {
    const settings = JSON.stringify({ mode, url: pairing.url, launch: pairing.launch });
    const { stdout } = await promisify(execFile)(python, [CLIENT, settings], { timeout: 60_000 });
    expect(JSON.parse(stdout)).toEqual({
      revision,
      request: SEEN,
      response: SEEN,
      sampled: SEEN,
      elicited: `${SEEN} likes ${SEEN}`,
      resource: '{"id":"7"}',
      progress: [0, 50, 100],
    });
  });
});
