import type { Link } from '../chain/link.js';
import { priorityOf } from '../chain/plan.js';
import type { Policy } from '../chain/policy.js';
import { SEP_EVENTS } from '../protocol/hooks.js';
import { PHASES, type Phase } from '../protocol/interceptor.js';

const SERVER_REQUEST = /^(?:sampling|elicitation|roots)\//;
const CLIENT_NOTIFICATION = /^notifications\/(?:initialized|roots\/)/;

/** Each interceptor's policy with where its values came from, then the order for every event and phase. */
export function describePolicy(policy: Policy, role: 'client' | 'server'): string[] {
  const hooked = policy.links.flatMap(({ hooks }) => hooks.flatMap(({ events }) => events));
  const orders = [...new Set([...SEP_EVENTS, ...hooked])].flatMap((event) =>
    PHASES.flatMap((phase) => {
      const order = orderOf(policy, event, phase, role);
      return order ? [[event === '*' ? 'any other request' : event, phase, order]] : [];
    }),
  );
  return [
    ...policy.links.flatMap(describeLink),
    `Order (role: ${role})`,
    ...(orders.length > 0 ? columns(orders) : ['  nothing runs']),
    '',
  ];
}

function describeLink({
  name,
  interceptor,
  entry,
  hooks,
  mode,
  subjects,
  priorityHint,
  allReplies,
  standIn,
}: Link): string[] {
  const { overrides = {}, enforcePercent, when } = entry;
  const from = (configured: unknown, declared?: unknown): string =>
    configured !== undefined ? 'config' : declared !== undefined && !standIn ? 'interceptor' : 'default';
  const rows = [
    [
      'mode',
      enforcePercent === undefined ? mode : `active for ${enforcePercent}% of callers`,
      from(overrides.mode ?? enforcePercent, interceptor.mode),
    ],
    ['failOpen', String(subjects.active.failOpen), from(overrides.failOpen, interceptor.failOpen)],
    ['timeout', `${subjects.active.timeoutMs}ms`, from(overrides.timeoutMs)],
    interceptor.type === 'mutation' && [
      'priorityHint',
      JSON.stringify(priorityHint ?? 0),
      from(overrides.priorityHint, interceptor.priorityHint),
    ],
    [
      'hooks',
      PHASES.filter((phase) => hooks.some((hook) => hook.phase === phase)).join(' and '),
      from(overrides.hooks, hooks),
    ],
    ['allReplies', String(allReplies), from(entry.allReplies, interceptor.allReplies)],
    when && ['when', JSON.stringify(when), 'config'],
  ].filter((row) => Array.isArray(row));
  const kind = standIn ? 'not available, so every run fails' : [interceptor.type, interceptor.version].join(' ').trim();
  return [
    `${name} (${kind}; ${entry.origin})`,
    ...columns(rows.map(([key = '', value = '', source]) => [key, value, `from ${source}`])),
    '',
  ];
}

function orderOf(policy: Policy, event: string, phase: Phase, role: 'client' | 'server'): string | undefined {
  const { mutators, validators } = policy.plan(event, phase);
  const label = (link: Link, ...notes: unknown[]): string => {
    const all = [...notes, ...(link.mode === 'audit' ? ['audit'] : [])];
    return all.length > 0 ? `${link.name} (${all.join(', ')})` : link.name;
  };
  const mutate =
    mutators.length > 0 && `mutate ${mutators.map((link) => label(link, priorityOf(link, phase))).join(' > ')}`;
  const validate = validators.length > 0 && `validate ${validators.map((link) => label(link)).join(' + ')}`;
  const serverAsks =
    SERVER_REQUEST.test(event) || (event.startsWith('notifications/') && !CLIENT_NOTIFICATION.test(event));
  const sender = serverAsks === (phase === 'request') ? 'server' : 'client';
  return (sender === role ? [mutate, validate] : [validate, mutate]).filter(Boolean).join(', then ') || undefined;
}

function columns(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(width(column))).join('  ')}`.trimEnd());
}
