import { BoundedMap } from '../protocol/bounded-map.js';
import { hooksEvent } from '../protocol/hooks.js';
import type { Phase } from '../protocol/interceptor.js';
import type { Routing } from './entry.js';
import type { Link } from './link.js';

/** Who runs for one event and phase: mutators in running order, validators in configured order. */
export interface Plan {
  readonly mutators: readonly Link[];
  readonly validators: readonly Link[];
  readonly links: readonly Link[];
}

export type Planner = (event: string, phase: Phase) => Plan;

const PLANS_KEPT = 512;
const LONGEST_KEPT_EVENT = 128;

export function createPlanner(links: readonly Link[], routing: Routing): Planner {
  const plans = {
    request: new BoundedMap<string, Plan>(PLANS_KEPT),
    response: new BoundedMap<string, Plan>(PLANS_KEPT),
  };
  return (event, phase) => {
    let plan = plans[phase].get(event);
    if (!plan) {
      const routed = Object.hasOwn(routing, event) ? routing[event]?.[phase] : undefined;
      plan = planOf(
        links.filter((link) => hooksEvent(link.hooks, event, phase) && isRouted(link, routed, links)),
        phase,
      );
      if (event.length <= LONGEST_KEPT_EVENT) plans[phase].set(event, plan);
    }
    return plan;
  };
}

function isRouted(link: Link, routed: readonly string[] | undefined, links: readonly Link[]): boolean {
  if (!routed || routed.includes(link.name)) return true;
  // A name that nobody has yet may belong to the source that this link stands in for.
  return link.standIn !== undefined && routed.some((name) => !links.some((other) => other.name === name));
}

export function planOf(links: readonly Link[], phase: Phase): Plan {
  const mutators = links
    .filter((link) => link.interceptor.type === 'mutation')
    .sort((a, b) => priorityOf(a, phase) - priorityOf(b, phase) || compareCodePoints(a.name, b.name));
  return { mutators, validators: links.filter((link) => link.interceptor.type === 'validation'), links };
}

export function priorityOf({ priorityHint }: Link, phase: Phase): number {
  return (typeof priorityHint === 'object' ? priorityHint[phase] : priorityHint) ?? 0;
}

/** UTF-8 bytes sort as code points do, which UTF-16 units do not. */
function compareCodePoints(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}
