import { join } from 'node:path';
import { trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openAudit } from '../../src/audit/index.js';
import { createChain } from '../../src/index.js';
import { auditEvents, scratch } from '../support/cli.js';
import { both, crash, deny, never, stamp } from '../support/interceptors.js';

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

const spec = fc.record({
  type: fc.constantFrom('validation', 'mutation'),
  mode: fc.constantFrom('active', 'active', 'audit'),
  failOpen: fc.boolean(),
  priority: fc.integer({ min: -1, max: 1 }),
  act: fc.constantFrom('fine', 'fine', 'fine', 'object', 'object', 'warn', 'throw', 'garbage', 'hang'),
  async: fc.boolean(),
});
const FAILURES = { throw: 'error', garbage: 'bad_result', hang: 'timeout' };

function entryOf({ name, type, mode, failOpen, priority, act, async }) {
  const answers =
    type === 'validation'
      ? { fine: () => ({ valid: true }), object: () => deny(), warn: () => deny('warn') }
      : { fine: () => ({ modified: false }), object: stamp(name).handler, warn: stamp(name).handler };
  const answer = { ...answers, throw: crash, garbage: () => 42, hang: never }[act];
  const handler = async ? async (invocation) => answer(invocation) : answer;
  const overrides = { mode, failOpen, priorityHint: priority, timeoutMs: act === 'hang' ? 2 : undefined };
  return { interceptor: { name, type, hooks: both('tools/call'), handler }, overrides };
}

/** The SEP's rules, written again without the product's code. */
function model(specs, direction) {
  const mutators = specs
    .filter(({ type }) => type === 'mutation')
    .sort((a, b) => a.priority - b.priority || (a.name < b.name ? -1 : 1));
  const validators = specs.filter(({ type }) => type === 'validation');
  const alone = mutators.map((each) => [each]);
  const [steps, trail] = [[], []];
  let blocker;
  for (const group of direction === 'sending' ? [...alone, validators] : [validators, ...alone]) {
    const halted = blocker !== undefined;
    for (const each of group) {
      const { name, type, mode, failOpen, act } = each;
      const active = mode === 'active';
      let story;
      if (halted) story = ['skipped', 'halted', 'none'];
      else if (act in FAILURES)
        story = [
          'failed',
          FAILURES[act],
          active ? (failOpen ? 'failed_open' : 'blocked') : failOpen ? 'none' : 'would_block',
        ];
      else if (act === 'fine') story = [type === 'mutation' ? 'unchanged' : 'passed', undefined, 'none'];
      else if (type === 'mutation') story = ['mutated', undefined, active ? 'changed' : 'would_change'];
      else story = ['violated', undefined, act === 'warn' ? 'none' : active ? 'blocked' : 'would_block'];
      if (story[2] === 'changed') trail.push(name);
      if (story[2] === 'blocked') blocker ??= each;
      steps.push([name, ...story]);
    }
  }
  const status = !blocker ? 'success' : blocker.act === 'hang' ? 'timeout' : `${blocker.type}_failed`;
  return { steps, trail, status, blocker: blocker?.name };
}

const storyOf = ({ interceptor, outcome, cause, effect }) => [interceptor, outcome, cause, effect];
const sorted = (stories) => stories.toSorted((a, b) => (a[0] < b[0] ? -1 : 1));

test('results, spans and audit events of random chains all tell the story that the model does', async () => {
  const root = scratch();
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(spec, { minLength: 1, maxLength: 6 }),
      fc.constantFrom('sending', 'receiving'),
      async (drawn, direction) => {
        const specs = drawn.map((each, index) => ({ ...each, name: 'dbfaec'[index] }));
        const expected = model(specs, direction);
        const ran = expected.steps.filter(([, outcome]) => outcome !== 'skipped');
        const dir = join(root, String(runs++));
        const chain = createChain({ entries: specs.map(entryOf), audit: openAudit({ dir }) });
        exporter.reset();
        const result = await chain.execute({
          event: 'tools/call',
          phase: 'request',
          direction,
          payload: { trail: [] },
        });
        await chain.close();

        expect([result.status, result.abortedAt?.interceptor]).toEqual([expected.status, expected.blocker]);
        expect(result.finalPayload).toEqual(expected.blocker ? undefined : { trail: expected.trail });
        expect(result.results.map(storyOf)).toEqual(ran);

        const spans = exporter.getFinishedSpans();
        const chainSpan = spans.find(({ name }) => name === 'chain request');
        const stepSpans = spans.filter((span) => span !== chainSpan);
        const told = stepSpans.map(({ attributes }) =>
          ['interceptor.name', 'outcome', 'cause', 'effect'].map((key) => attributes[`sightline.${key}`]),
        );
        expect(chainSpan.attributes['sightline.status']).toBe(expected.status);
        expect(sorted(told)).toEqual(sorted(ran));

        const events = auditEvents(dir).filter(({ data }) => data.steps);
        const steps = events.flatMap(({ data }) => data.steps);
        expect(events[0].data.status).toBe(expected.status);
        expect(sorted(steps.map(storyOf))).toEqual(sorted(expected.steps));
        expect(steps.flatMap(({ spanId }) => spanId ?? []).sort()).toEqual(
          stepSpans.map((span) => span.spanContext().spanId).sort(),
        );
      },
    ),
    { seed: 2624, numRuns: 200 },
  );
});
