import type { Hook, Phase } from './interceptor.js';

/** The events that SEP-2624 names. Each crossing of one is audited, hooked or not. */
export const SEP_EVENTS: ReadonlySet<string> = new Set([
  'tools/list',
  'tools/call',
  'prompts/list',
  'prompts/get',
  'resources/list',
  'resources/read',
  'resources/subscribe',
  'sampling/createMessage',
  'elicitation/create',
  'roots/list',
  'llm/completion',
]);

export const LIST_METHODS: ReadonlySet<string> = new Set(['interceptors/list', 'interceptor/list']);
export const INVOKE_METHODS: ReadonlySet<string> = new Set(['interceptor/invoke', 'interceptors/invoke']);
export const INTERCEPTORS_CAPABILITY = 'io.modelcontextprotocol/interceptors';

const PLUMBING = new Set(['initialize', 'ping', 'server/discover', ...LIST_METHODS, ...INVOKE_METHODS]);

/** Wildcards cover requests only, and `*` leaves out the protocol's own plumbing. */
export function matchesEvent(pattern: string, event: string): boolean {
  if (pattern === event) return true;
  if (event.startsWith('notifications/')) return false;
  if (pattern === '*') return !PLUMBING.has(event);
  return pattern.endsWith('/*') && event.startsWith(pattern.slice(0, -1));
}

export function hooksEvent(hooks: readonly Hook[], event: string, phase: Phase): boolean {
  return hooks.some((hook) => hook.phase === phase && hook.events.some((pattern) => matchesEvent(pattern, event)));
}

/** The first event and phase in `wanted` that `declared` does not cover. A declared `*` covers anything. */
export function findWidening(
  declared: readonly Hook[],
  wanted: readonly Hook[],
): { event: string; phase: Phase } | undefined {
  for (const { events, phase } of wanted) {
    if (declared.some((hook) => hook.phase === phase && hook.events.includes('*'))) continue;
    const event = events.find((candidate) => !hooksEvent(declared, candidate, phase));
    if (event !== undefined) return { event, phase };
  }
  return undefined;
}

export function onBothPhases(events: readonly string[]): Hook[] {
  return [
    { events, phase: 'request' },
    { events, phase: 'response' },
  ];
}
