// What `sightline replay --json` prints, and how one message's two fates are compared.
import { diff } from '../../audit/diff.js';
import type { TapVerdict } from '../../boundary/context.js';
import type { StepRecord } from '../../chain/records.js';
import { createEchoScrubber, scrubText } from '../../detect/index.js';
import { INTERCEPTORS_CAPABILITY } from '../../protocol/hooks.js';
import type { Cue, Performance } from './stage.js';

/** The first three compare with the recording. The rest say what else the candidate's interceptors did. */
export const CATEGORIES = [
  'newlyBlocked',
  'newlyAllowed',
  'changedDifferently',
  'wouldBlock',
  'wouldChange',
  'failedOpen',
] as const;

export type Category = (typeof CATEGORIES)[number];

export interface Difference {
  /** Of the message, in the file. */
  line: number;
  from: 'client' | 'server';
  kind: 'request' | 'response' | 'notification';
  id?: string | number | null;
  method?: string;
  /** The tool, prompt or resource. */
  name?: string;
  /** Who blocks or changes it now; for `newlyAllowed`, who blocked it. */
  interceptors: string[];
  reasons: string[];
  /** RFC 6902. From the message that was forwarded then to the one now; for `wouldChange`, within the payload. */
  patch: { op: string; path: string; value?: unknown }[];
  /** How many more operations there were. */
  patchOmitted: number;
}

export type ReplayResult = Record<Category, Difference[]> & {
  messages: number;
  /** Messages that have only one fate to compare, such as the answer to a request that is now blocked. */
  notCompared: number;
  /** Exact, even where a list is cut short. */
  counts: Record<Category, number>;
  warnings: string[];
};

export interface Played extends Performance {
  line: number;
  cue: Cue;
}

type Detail = Partial<Pick<Difference, 'interceptors' | 'reasons' | 'patch' | 'patchOmitted'>>;

const MAX_PATCH = 50;

/** Values are raw traffic, so patches have them only with `withValues`. */
export function differencesOf(
  played: Played,
  baseline: TapVerdict | undefined,
  withValues: boolean,
): [Category, Difference][] {
  const { verdict, steps } = played;
  const found: [Category, Detail][] = [];
  const having = (effect: StepRecord['effect']): StepRecord[] => steps.filter((step) => step.effect === effect);
  if (verdict && baseline && 'blocked' in baseline) {
    if ('forwarded' in verdict)
      found.push(['newlyAllowed', { interceptors: baseline.by === undefined ? [] : [baseline.by] }]);
  } else if (verdict && baseline && 'forwarded' in baseline) {
    if ('blocked' in verdict) found.push(['newlyBlocked', blockOf(having('blocked'), verdict.by)]);
    else if (verdict.forwarded !== baseline.forwarded) {
      const patch = patchBetween(parseForwarded(baseline.forwarded), parseForwarded(verdict.forwarded), withValues);
      if (patch.patch.length > 0)
        found.push(['changedDifferently', { interceptors: namesOf(having('changed')), ...patch }]);
    }
  }
  for (const [category, effect] of [
    ['wouldBlock', 'would_block'],
    ['failedOpen', 'failed_open'],
  ] as const) {
    if (having(effect).length > 0) found.push([category, blockOf(having(effect))]);
  }
  const shadows = having('would_change');
  if (shadows.length > 0) {
    const patches = shadows.map(({ input, output }) => patchBetween(input, output, withValues));
    const patchOmitted = patches.reduce((sum, each) => sum + each.patchOmitted, 0);
    found.push([
      'wouldChange',
      { interceptors: namesOf(shadows), patch: patches.flatMap(({ patch }) => patch), patchOmitted },
    ]);
  }
  return found.map(([category, detail]) => [category, describe(played, detail)]);
}

function describe({ line, cue: { from, message }, operation }: Played, detail: Detail): Difference {
  const method = message.kind === 'response' ? operation?.method : message.method;
  return {
    line,
    from,
    kind: message.kind,
    id: message.kind === 'notification' ? undefined : message.id,
    method: method && scrubText(method),
    name: operation?.name && scrubText(operation.name),
    interceptors: [],
    reasons: [],
    patch: [],
    patchOmitted: 0,
    ...detail,
  };
}

function blockOf(steps: readonly StepRecord[], by?: string): Detail {
  const reasons = steps.flatMap(({ outcome, cause, findings, input }) => {
    if (outcome === 'failed') return [`failed (${cause})`];
    const scrub = createEchoScrubber(input);
    return findings.map(({ message, path }) => scrub(message) + (path ? ` at ${scrubText(path)}` : ''));
  });
  return {
    interceptors: steps.length === 0 && by !== undefined ? [by] : namesOf(steps),
    reasons: [...new Set(reasons)].slice(0, MAX_PATCH),
  };
}

function namesOf(steps: readonly StepRecord[]): string[] {
  return [...new Set(steps.map(({ subject }) => subject.interceptor))];
}

function patchBetween(
  before: unknown,
  after: unknown,
  withValues: boolean,
): Pick<Difference, 'patch' | 'patchOmitted'> {
  const { changes, omitted } = diff(before, after, MAX_PATCH);
  const patch = changes.map(({ op, path, value }) =>
    withValues
      ? { op, path: pointerTo(path), value }
      : { op, path: pointerTo(path.map((key) => scrubText(String(key)))) },
  );
  return { patch, patchOmitted: omitted };
}

function pointerTo(keys: readonly (string | number)[]): string {
  return keys.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** Without the capability that `exposeInterceptors` adds, which is the proxy's doing and not a policy's. */
function parseForwarded(text: string): unknown {
  const message = JSON.parse(text) as { result?: { capabilities?: { extensions?: Record<string, unknown> } } };
  const capabilities = message.result?.capabilities;
  if (capabilities?.extensions) {
    delete capabilities.extensions[INTERCEPTORS_CAPABILITY];
    if (Object.keys(capabilities.extensions).length === 0) delete capabilities.extensions;
  }
  return message;
}
