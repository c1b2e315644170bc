import { hooksEvent } from '../protocol/hooks.js';
import type { Policy } from './policy.js';

/** What a policy's author should hear about, though the policy can run. */
export function warningsOf({ links, routes }: Policy): string[] {
  return links.flatMap(({ name, hooks, standIn }) => {
    if (standIn) return standIn.awaited ? [] : [`${name} fails every run until a reload: ${standIn.reason()}`];
    return routes
      .filter(({ event, phase, names }) => hooksEvent(hooks, event, phase) && !names.includes(name))
      .map(({ event, phase }) => `routing leaves ${name} out of ${event} (${phase})`);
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
