// A figure counts only if Sightline did all of its work: these checks throw otherwise.
import assert from 'node:assert/strict';
import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export async function* eventsUnder(folder) {
  for (const name of readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.jsonl'))) {
    for await (const line of createInterface({ input: createReadStream(join(folder, name)) })) yield JSON.parse(line);
  }
}

/** Each call left two decisions, and `steps` steps a phase that ran to their end. */
export async function checkAuditLog(folder, { calls, steps }) {
  const found = { decisions: 0, steps: 0 };
  for await (const { type, subject, data } of eventsUnder(folder)) {
    if (subject !== 'tools/call echo') continue;
    if (type === 'sightline.decision.v1') found.decisions++;
    found.steps += data.steps.filter(({ outcome }) => outcome !== 'skipped' && outcome !== 'failed').length;
  }
  const expected = { decisions: 2 * calls, steps: 2 * calls * steps };
  assert.deepEqual(found, expected, `the audit log has ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
}

/** Each sampled call left two outer spans, two chain spans and one for each step. */
export function checkTelemetry({ spans, metrics }, { calls, steps, sampled = 1 }) {
  const count = (pattern) => [...spans].reduce((sum, [name, seen]) => sum + (pattern.test(name) ? seen : 0), 0);
  const traces = count(/^tools\/call echo$/) / 2;
  const tolerance = 5 * Math.sqrt(calls * sampled * (1 - sampled));
  assert(Math.abs(traces - calls * sampled) <= tolerance, `${traces} of ${calls} calls were traced`);
  const [inner, expected] = [count(/^(chain|validate|mutate) /), traces * 2 * (1 + steps)];
  assert.equal(inner, expected, `${inner} of ${expected} chain and step spans arrived`);
  assert(metrics, 'no metrics arrived');
}
