import { hooksEvent, SEP_EVENTS } from '../protocol/hooks.js';
import { nearest } from '../protocol/nearest.js';
import type { Policy } from './policy.js';

/** Namespaces in which MCP has no method but the SEP's events. */
const CLOSED_NAMESPACE = /^(?:tools?|prompts?|sampling|elicitation|roots)[/.](?!\*$)/i;

/** What a policy's author should hear about, though the policy can run. */
export function warningsOf(policy: Policy): string[] {
  const spoiled = policy.links.flatMap(({ name, standIn }) =>
    standIn && !standIn.awaited ? [`${name} fails every run until a reload: ${standIn.reason()}`] : [],
  );
  return [...spoiled, ...configWarningsOf(policy)];
}

/** Guards that will not run where their author may think that they do. */
export function configWarningsOf({ links, routes }: Policy): string[] {
  if (links.length === 0) return ['no interceptor is configured, so nothing is checked'];
  return links
    .filter(({ standIn }) => !standIn)
    .flatMap(({ name, hooks }) => {
      const unrouted = routes.filter(
        ({ event, phase, names }) => hooksEvent(hooks, event, phase) && !names.includes(name),
      );
      const misspelt = hooks
        .flatMap(({ events }) => events)
        .filter((event) => CLOSED_NAMESPACE.test(event) && !SEP_EVENTS.has(event));
      return [
        ...(hooks.some(({ events }) => events.length > 0) ? [] : [`${name} hooks no event, so it never runs`]),
        ...unrouted.map(({ event, phase }) => `routing leaves ${name} out of ${event} (${phase})`),
        ...[...new Set(misspelt)].map(
          (event) =>
            `${name} hooks ${event}, which MCP does not have; the nearest is ${nearest(event, [...SEP_EVENTS])}`,
        ),
      ];
    });
}

/** The interceptors whose `compat` excludes an MCP revision. They still run. */
export function incompatibleWith({ links }: Policy, revision: string): string[] {
  return links
    .filter(
      ({ interceptor: { compat } }) =>
        compat && (revision < compat.minProtocol || revision > (compat.maxProtocol ?? revision)),
    )
    .map(({ name }) => name);
}
