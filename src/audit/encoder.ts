// Records to event bytes. Decisions are on every caller's path, so their JSON is joined from remembered parts.
import type {
  CrossingRecord,
  DecisionRecord,
  PolicyEntryRecord,
  PolicyRecord,
  RefusalRecord,
  ReplyRecord,
  ShadowRecord,
  StepRecord,
} from '../chain/records.js';
import type { Principal } from '../protocol/interceptor.js';
import { describeSubject, type Detail, encodeMs, encodeStep, openSubject } from './encode-step.js';
import type { AuditPrincipal, PolicyData, PolicyEntry, RefusalData } from './events.js';
import { type Draft, draftOf, EventType, MAX_EVENT_BYTES } from './format.js';
import { createDigest } from './digest.js';
import { clip, memoize, NAME_LENGTH, scrubName, scrubValue, TEXT_LENGTH } from './privacy.js';
import type { ResolvedSettings } from './settings.js';

/** Leaves room for the attributes that the stream adds. */
const MAX_DRAFT_BYTES = MAX_EVENT_BYTES - 2048;
const PAYLOAD_LENGTH = 32 * 1024;
const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;
const PLAIN = /^[\w:.+-]{0,128}$/;

/** A name as it stands between JSON's quotes. */
const innerName = memoize((name) => JSON.stringify(scrubName(name)).slice(1, -1));
const innerUri = memoize((uri) => JSON.stringify(scrubName(uri, TEXT_LENGTH)).slice(1, -1));

/** For ids and times, which a program that calls the library may have chosen. */
function innerId(id: string): string {
  return PLAIN.test(id) ? id : innerName(id);
}

function fits({ members }: Draft): boolean {
  return members.length * 3 <= MAX_DRAFT_BYTES || Buffer.byteLength(members) <= MAX_DRAFT_BYTES;
}

function encodeSteps(steps: readonly StepRecord[], detail: Detail): string {
  // When not all can be kept, those that had an effect come first.
  const idle = (step: StepRecord): number => Number(step.effect === 'none');
  const kept = steps.length > detail.steps ? steps.toSorted((a, b) => idle(a) - idle(b)).slice(0, detail.steps) : steps;
  let json = '';
  for (const step of kept) json += json === '' ? encodeStep(step, detail) : `,${encodeStep(step, detail)}`;
  return `,"steps":[${json}]`;
}

function encodeRefuser({ status, steps, reply }: DecisionRecord): string {
  if (status === 'audit_failed') return ',"refusedBy":"audit"';
  if (status !== 'success' && status !== 'cancelled') {
    const blocker = steps.find((step) => step.effect === 'blocked')?.subject.interceptor;
    const name = blocker === undefined ? '' : `,"blockedBy":${JSON.stringify(clip(blocker, NAME_LENGTH))}`;
    return `,"refusedBy":"interceptor"${name}`;
  }
  if (reply?.kind === 'error') return ',"refusedBy":"upstream"';
  return reply?.kind === 'tool_error' ? ',"refusedBy":"tool"' : '';
}

function encodeReply({ kind, upstreamMs, httpStatus, tools }: ReplyRecord, detail: Detail): string {
  let json = `,"reply":"${kind}"`;
  if (upstreamMs !== undefined) json += `,"upstreamMs":${encodeMs(upstreamMs)}`;
  if (Number.isInteger(httpStatus)) json += `,"httpStatus":${httpStatus}`;
  if (tools === undefined) return json;
  const kept = tools.slice(0, detail.tools).map((name) => `"${innerName(name)}"`);
  json += `,"tools":[${kept.join(',')}]`;
  return tools.length > kept.length ? `${json},"toolsOmitted":${tools.length - kept.length}` : json;
}

export class Encoder {
  private readonly digest: (text: string) => string;
  private readonly identify: (id: string) => string;
  private readonly innerIdentity: (id: string) => string;
  private readonly full: Detail;
  private readonly reduced: readonly Detail[];

  constructor(
    private readonly settings: ResolvedSettings,
    digestKey: string,
  ) {
    const { capture, identity } = settings;
    this.digest = createDigest(digestKey);
    this.identify = identity === 'plain' ? (id) => clip(id, 2 * NAME_LENGTH) : this.digest;
    this.innerIdentity = memoize((id) => JSON.stringify(this.identify(id)).slice(1, -1));
    this.full = { capture, findings: 16, patch: 64, tools: 512, steps: Infinity };
    const least: Detail = { capture: 'minimal', findings: 0, patch: 0, tools: 0, steps: Infinity };
    this.reduced = [
      { ...this.full, capture: capture === 'payloads' ? 'findings' : capture, findings: 2, patch: 4, tools: 128 },
      least,
      { ...least, steps: 64 },
      { ...least, steps: 4 },
    ];
  }

  decision(record: DecisionRecord): Draft {
    return this.fitted(record, this.draftDecision);
  }

  shadow(record: ShadowRecord): Draft {
    return this.fitted(record, this.draftShadow);
  }

  refusal(record: RefusalRecord, count: number, since?: string): Draft {
    const { reason, detail, from, method, principal, sessionId } = record;
    return draftOf(EventType.refusal, {
      reason,
      detail: clip(detail, TEXT_LENGTH),
      count,
      since,
      from,
      method: method === undefined ? undefined : scrubName(method),
      principal: principal && this.describePrincipal(principal),
      sessionId: sessionId === undefined ? undefined : this.identify(sessionId),
    } satisfies RefusalData);
  }

  policy({ policyHash, interceptors }: PolicyRecord, reason: PolicyData['reason']): Draft {
    let entries = interceptors.map((entry) => this.describeEntry(entry));
    let draft = draftOf(EventType.policy, { policyHash, reason, interceptors: entries } satisfies PolicyData);
    for (let listed = 64; !fits(draft); listed >>= 1) {
      const cut = <Item>(list: readonly Item[]): Item[] => list.slice(0, listed);
      entries = (listed > 0 ? entries : entries.slice(0, entries.length >> 1)).map(({ hooks, when: _, ...entry }) => ({
        ...entry,
        hooks: cut(hooks).map(({ events, phase }) => ({ events: cut(events), phase })),
      }));
      draft = draftOf(EventType.policy, { policyHash, reason, interceptors: entries, truncated: true });
    }
    return draft;
  }

  private fitted<Record>(record: Record, encode: (record: Record, detail: Detail) => Draft): Draft {
    let draft = encode(record, this.full);
    for (let level = 0; !fits(draft) && level < this.reduced.length; level++) {
      draft = encode(record, this.reduced[level] as Detail);
    }
    return draft;
  }

  private readonly draftDecision = (record: DecisionRecord, detail: Detail): Draft => {
    const { payload, reply } = record;
    let json = `${this.openCrossing(record.crossing)},"status":"${record.status}"${encodeRefuser(record)}`;
    json += `,"startMs":${encodeMs(record.startMs)},"durationMs":${encodeMs(record.durationMs)}`;
    const received: string | undefined = record.received ?? JSON.stringify(payload);
    if (received !== undefined) json += `,"payloadDigest":"${this.digest(received)}"`;
    json += `${encodeSteps(record.steps, detail)},"deferred":[`;
    record.deferred.forEach((subject, index) => {
      if (index < detail.steps) json += `${index === 0 ? '' : ','}${openSubject(subject)}}`;
    });
    json += reply === undefined ? ']' : `]${encodeReply(reply, detail)}`;
    if (this.settings.capture === 'payloads' && payload !== undefined) {
      const scrubbed = detail.capture === 'payloads' ? scrubValue(payload, PAYLOAD_LENGTH) : undefined;
      json += scrubbed === undefined ? ',"payloadOmitted":true' : `,"payload":${JSON.stringify(scrubbed)}`;
    }
    return { type: EventType.decision, members: json + this.closeData(detail) };
  };

  private readonly draftShadow = ({ crossing, steps }: ShadowRecord, detail: Detail): Draft => ({
    type: EventType.shadow,
    members: this.openCrossing(crossing) + encodeSteps(steps, detail) + this.closeData(detail),
  });

  private closeData(detail: Detail): string {
    return detail === this.full ? '}' : ',"truncated":true}';
  }

  /** `subject`, `traceparent`, and `data` up to the end of its identifying fields. */
  private openCrossing(crossing: CrossingRecord): string {
    const { operation, principal, sessionId, traceparent } = crossing;
    const event = innerName(crossing.event);
    let subject = event;
    let name = '';
    if (operation.name !== undefined) {
      // Any other name may be a URI, as for a resource that `subscriptions/listen` asks about.
      if (operation.method === 'tools/call' || operation.method === 'prompts/get') {
        const tool = innerName(operation.name);
        subject = `${event} ${tool}`;
        name = `,"name":"${tool}"`;
      } else if (this.settings.capture !== 'minimal') {
        name = `,"name":"${innerUri(operation.name)}"`;
      }
    }
    let json = subject === '' ? '' : `,"subject":"${subject}"`;
    if (TRACEPARENT.test(traceparent)) json += `,"traceparent":"${traceparent}"`;
    json += `,"data":{"operation":{"id":"${innerId(operation.id)}","method":"${innerName(operation.method)}"${name}`;
    json += `,"startedAt":"${innerId(operation.startedAt)}"},"event":"${event}"`;
    json += `,"phase":"${crossing.phase}","direction":"${crossing.direction}"`;
    if (principal != null) {
      const id = principal.id == null ? '' : `,"id":"${this.innerIdentity(String(principal.id))}"`;
      json += `,"principal":{"type":"${innerName(String(principal.type))}"${id}}`;
    }
    if (sessionId != null) json += `,"sessionId":"${this.innerIdentity(String(sessionId))}"`;
    json += `,"policyHash":"${crossing.policyHash}"`;
    return this.settings.baggage.length === 0 ? json : json + this.encodeBaggage(crossing.baggage);
  }

  private encodeBaggage(baggage: CrossingRecord['baggage']): string {
    const kept = this.settings.baggage
      .filter((key) => Object.hasOwn(baggage, key))
      .map((key) => `${JSON.stringify(key)}:"${innerName(String(baggage[key]))}"`);
    return kept.length === 0 ? '' : `,"baggage":{${kept.join(',')}}`;
  }

  private describePrincipal({ type, id }: Principal): AuditPrincipal {
    return { type, id: id === undefined ? undefined : this.identify(id) };
  }

  private describeEntry(entry: PolicyEntryRecord): PolicyEntry {
    const { source, enforcePercent, timeoutMs, priorityHint, hooks, when, standIn } = entry;
    const names = (list: readonly string[]): string[] => list.map((name) => clip(name, NAME_LENGTH));
    return {
      ...describeSubject(entry),
      source: source === undefined ? undefined : scrubName(source, TEXT_LENGTH),
      enforcePercent,
      timeoutMs,
      priorityHint,
      hooks: hooks.map(({ events, phase }) => ({ events: names(events), phase })),
      when: when && {
        tools: when.tools && names(when.tools),
        exceptTools: when.exceptTools && names(when.exceptTools),
        principals: when.principals?.map((id) => this.identify(id)),
      },
      standIn,
    };
  }
}
