import { createHash } from 'node:crypto';
import { matchesGlob } from '../protocol/glob.js';
import { stringMember } from '../protocol/json.js';
import type { Caller, Crossing } from './crossing.js';
import type { Link } from './link.js';
import type { StepSubject } from './records.js';

/** Whether the entry's `when` takes in this crossing. What is unknown matches, so that it cannot be a way round. */
export function isSelected({ entry: { when } }: Link, crossing: Crossing, caller: Caller, payload: unknown): boolean {
  if (!when) return true;
  const { tools, exceptTools, principals } = when;
  const principal = caller.principal?.id;
  if (principal !== undefined && principals?.length && !matchesAny(principals, principal)) return false;
  const names = toolNames(crossing, payload);
  return (
    names.length === 0 ||
    names.some((name) => (!tools?.length || matchesAny(tools, name)) && !matchesAny(exceptTools, name))
  );
}

function toolNames({ event, phase, tools = [], payload: received }: Crossing, payload: unknown): readonly string[] {
  if (event !== 'tools/call') return [];
  if (phase === 'response') return tools;
  return [stringMember(received, 'name'), stringMember(payload, 'name')].filter((name) => name !== undefined);
}

function matchesAny(patterns: readonly string[] | undefined, text: string): boolean {
  return patterns?.some((pattern) => matchesGlob(pattern, text)) ?? false;
}

/** The link in the mode that applies to this caller. */
export function subjectFor({ name, mode, entry: { enforcePercent }, subjects }: Link, caller: Caller): StepSubject {
  if (enforcePercent === undefined) return subjects[mode];
  const key = caller.principal?.id ?? caller.cohort;
  return key === undefined || canaryBucket(name, key) < enforcePercent ? subjects.active : subjects.audit;
}

/** From 0 up to 100. It depends on nothing else, so every replica agrees and a higher percentage only adds callers. */
function canaryBucket(interceptor: string, caller: string): number {
  return (createHash('sha256').update(`${interceptor}\n${caller}`).digest().readUInt32BE(0) / 2 ** 32) * 100;
}
