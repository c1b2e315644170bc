import { ConfigError, underKey } from '../protocol/errors.js';
import { hooksEvent } from '../protocol/hooks.js';
import { PHASES, type Phase } from '../protocol/interceptor.js';
import type { ChainEntry, PolicyOptions, Routing } from './entry.js';
import { checkTimeout, hashOf, resolveLink, type Link } from './link.js';
import { checkNames } from './names.js';
import { createPlanner, type Planner } from './plan.js';
import type { PolicyEntryRecord } from './records.js';
import { SourceLinks } from './source-links.js';

const DEFAULT_CHAIN_TIMEOUT_MS = 10_000;

export interface Route {
  event: string;
  phase: Phase;
  names: readonly string[];
}

/** One version of the config, resolved. Its links change only when one of its sources is discovered. */
export class Policy {
  readonly timeoutMs: number;
  readonly routes: readonly Route[];
  links: readonly Link[] = [];
  plan!: Planner;
  hash = '';
  private readonly routing: Routing;
  private readonly members: readonly { links: readonly Link[] }[];

  /** Throws a `ConfigError` on anything that is wrong with what is known so far. */
  constructor({ entries, routing = {}, timeoutMs = DEFAULT_CHAIN_TIMEOUT_MS }: PolicyOptions) {
    if (!(entries instanceof Array)) throw new ConfigError('must be a list', ['entries']);
    checkTimeout(timeoutMs);
    this.timeoutMs = timeoutMs;
    this.routing = routing;
    this.routes = Object.entries(routing).flatMap(([event, phases]) =>
      PHASES.flatMap((phase) => (phases[phase] ? [{ event, phase, names: phases[phase] }] : [])),
    );
    this.members = entries.map((entry, index) => underKey(['entries', index], () => memberOf(entry)));
    this.members.forEach((member, index) => {
      const earlier = this.members.slice(0, index).flatMap(({ links }) => links);
      underKey(['entries', index], () => checkNames(member.links, earlier));
      this.checkRoutes(member.links);
    });
    this.checkRoutedNames();
    this.refresh();
    this.rebuild();
  }

  /** Calls `listener` whenever a discovery changed the links. Returns the way to stop. */
  watch(listener: () => void): () => void {
    const stops = this.sources().map(({ entry }) =>
      entry.source.onChange(() => {
        if (!this.refresh()) return;
        this.rebuild();
        listener();
      }),
    );
    return () => stops.forEach((stop) => stop());
  }

  describe(): PolicyEntryRecord[] {
    return this.links.map(({ subjects, mode, entry, priorityHint, hooks, standIn }) => {
      const { remote, ...subject } = subjects[mode];
      const { origin: source, enforcePercent, when } = entry;
      return { ...subject, source, enforcePercent, priorityHint, hooks, when, standIn: standIn && true };
    });
  }

  private sources(): SourceLinks[] {
    return this.members.filter((member) => member instanceof SourceLinks);
  }

  private refresh(): boolean {
    const changes = this.sources().map((source) =>
      source.refresh((links) => {
        checkNames(
          links,
          this.members.flatMap((member) => (member === source ? [] : member.links)),
        );
        this.checkRoutes(links);
        this.checkRoutedNames(source, links);
      }),
    );
    return changes.includes(true);
  }

  private rebuild(): void {
    this.links = this.members.flatMap(({ links }) => links);
    this.plan = createPlanner(this.links, this.routing);
    this.hash = hashOf([this.describe(), this.routing, this.timeoutMs]);
  }

  private checkRoutes(links: readonly Link[]): void {
    for (const { event, phase, names } of this.routes) {
      const link = links.find(
        ({ name, hooks, standIn }) => !standIn && names.includes(name) && !hooksEvent(hooks, event, phase),
      );
      if (link) throw new ConfigError(`${link.name} does not hook ${event} (${phase})`, ['routing', event, phase]);
    }
  }

  /** Every routed name must exist, once no source can still bring it. `found` is what `source` is about to become. */
  private checkRoutedNames(source?: SourceLinks, found: readonly Link[] = []): void {
    const open = this.sources().some(
      (other) => other !== source && (other.entry.as ?? other.entry.name) === undefined && other.links[0]?.standIn,
    );
    if (open) return;
    const known = this.members.flatMap((member) => (member === source ? found : member.links)).map(({ name }) => name);
    for (const { event, phase, names } of this.routes) {
      const unknown = names.find((name) => !known.includes(name));
      if (unknown !== undefined) throw new ConfigError(`no interceptor is named ${unknown}`, ['routing', event, phase]);
    }
  }
}

function memberOf(entry: ChainEntry): { links: readonly Link[] } {
  if (typeof entry !== 'object' || entry === null) throw new ConfigError('must be { interceptor } or { source }');
  return 'source' in entry ? new SourceLinks(entry) : { links: [resolveLink(entry.interceptor, entry)] };
}
