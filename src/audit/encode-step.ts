import type { StepRecord, StepSubject } from '../chain/records.js';
import { createEchoScrubber } from '../detect/index.js';
import type { VendorVerdict } from '../protocol/interceptor.js';
import { type Change, diff } from './diff.js';
import type { AuditFinding, AuditPatchOperation, Capture, DeferredStep } from './events.js';
import { clip, memoize, NAME_LENGTH, scrubAndClip, scrubName, scrubValue, TEXT_LENGTH } from './privacy.js';

const VALUE_LENGTH = 2048;

/** How much an event says. An event that comes out too large is written again with less. */
export interface Detail {
  capture: Capture;
  findings: number;
  patch: number;
  tools: number;
  steps: number;
}

const fractions = new Array<string | undefined>(1000);
const subjects = new WeakMap<StepSubject, string>();
const scrubPath = memoize((path) => scrubName(path, TEXT_LENGTH));
const scrubKey = memoize((key) => scrubName(key).replaceAll('~', '~0').replaceAll('/', '~1'));

export function describeSubject(subject: DeferredStep): DeferredStep {
  const { interceptor, version, configHash, type, mode, failOpen } = subject;
  return {
    interceptor: clip(interceptor, NAME_LENGTH),
    ...(version !== undefined && { version: clip(version, NAME_LENGTH) }),
    configHash,
    type,
    mode,
    failOpen,
  };
}

/** The subject as JSON, without the closing brace. */
export function openSubject(subject: StepSubject): string {
  let json = subjects.get(subject);
  if (json === undefined) subjects.set(subject, (json = JSON.stringify(describeSubject(subject)).slice(0, -1)));
  return json;
}

/** To the microsecond, and as `JSON.stringify` would print it, but faster. */
export function encodeMs(ms: number): string {
  const micros = Math.round(ms * 1000);
  if (!(micros > 0 && micros <= Number.MAX_SAFE_INTEGER)) return '0';
  const fraction = micros % 1000;
  return `${(micros - fraction) / 1000}${(fractions[fraction] ??= String(fraction / 1000).slice(1))}`;
}

function encodeFindings({ findings, input }: StepRecord, detail: Detail): string {
  let scrubEchoes: ((text: string) => string) | undefined;
  const kept = findings.slice(0, detail.findings).map(({ severity, path, message }): AuditFinding => {
    if (detail.capture === 'minimal') return { severity };
    scrubEchoes ??= createEchoScrubber(input);
    return {
      severity,
      ...(path !== undefined && { path: scrubPath(path) }),
      message: scrubAndClip(message, TEXT_LENGTH, scrubEchoes),
    };
  });
  const omitted = findings.length - kept.length;
  return `${JSON.stringify(kept)}${omitted > 0 ? `,"findingsOmitted":${omitted}` : ''}`;
}

function describeChange({ op, path, value }: Change, capture: Capture): AuditPatchOperation {
  if (capture === 'minimal') return { op };
  const pointer = path.map((key) => `/${typeof key === 'number' ? key : scrubKey(key)}`).join('');
  const change = { op, path: clip(pointer, TEXT_LENGTH) };
  if (capture !== 'payloads' || op === 'remove') return change;
  // Scrubbed under its key, because a key such as `password` is what marks some values as secret.
  const scrubbed = scrubValue({ [path.findLast((key) => typeof key === 'string') ?? '']: value }, VALUE_LENGTH);
  return { ...change, ...(scrubbed ? { value: Object.values(scrubbed)[0] as unknown } : { valueOmitted: true }) };
}

function encodePatch({ input, output }: StepRecord, detail: Detail): string {
  const { changes, omitted } = diff(input, output, detail.patch);
  const patch = JSON.stringify(changes.map((change) => describeChange(change, detail.capture)));
  return `,"patch":${patch}${omitted > 0 ? `,"patchOmitted":${omitted}` : ''}`;
}

function encodeVendor(vendor: VendorVerdict): string {
  const keep = (text: unknown): string | undefined => (typeof text === 'string' ? scrubName(text) : undefined);
  const kept = { verdict: keep(vendor.verdict), reference: keep(vendor.reference), revision: keep(vendor.revision) };
  return `,"vendor":${JSON.stringify(kept)}`;
}

/** An `AuditStep` as JSON. */
export function encodeStep(step: StepRecord, detail: Detail): string {
  let json = `${openSubject(step.subject)},"outcome":"${step.outcome}"`;
  if (step.cause !== undefined) json += `,"cause":"${step.cause}"`;
  json += `,"effect":"${step.effect}"`;
  if (step.severity !== undefined) json += `,"severity":"${step.severity}"`;
  if (step.spanId !== undefined) json += `,"spanId":"${step.spanId}"`;
  json += `,"startMs":${encodeMs(step.startMs)},"durationMs":${encodeMs(step.durationMs)}`;
  json += step.findings.length === 0 ? ',"findings":[]' : `,"findings":${encodeFindings(step, detail)}`;
  if (step.vendor != null) json += encodeVendor(step.vendor);
  if (step.outcome === 'mutated') json += encodePatch(step, detail);
  return `${json}}`;
}
