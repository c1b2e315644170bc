import { allOf, drive, wait, within, type Eventually, type Steps } from '../protocol/eventually.js';
import { skipped } from './classify.js';
import { Cancellation } from './crossing.js';
import type { Link } from './link.js';
import type { StepRecord } from './records.js';
import { isSelected, subjectFor } from './selection.js';
import { ShadowLane } from './shadow-lane.js';
import { runStep, unstartedStep, type Stage, type Turn } from './step.js';
import { chainClock } from './work-meter.js';

/** Runs audit-mode steps off the caller's path, one lane per interceptor. */
export class Shadows {
  private readonly lanes = new WeakMap<Link['entry'], Map<string, ShadowLane>>();
  private readonly shutdown = new Cancellation();
  private outstanding = 0;
  private onIdle: (() => void) | undefined;

  /** Calls `done` once, with `known` and the steps of all `turns`. */
  submit(
    stage: Stage,
    turns: readonly Turn[],
    known: readonly StepRecord[],
    done: (steps: StepRecord[]) => void,
  ): void {
    const results: (readonly StepRecord[])[] = [];
    let owed = turns.length + 1;
    this.outstanding += 1;
    const report = (index: number, steps: readonly StepRecord[]): void => {
      results[index] = steps;
      if (--owed > 0) return;
      done(results.flat());
      if (--this.outstanding === 0) this.onIdle?.();
    };
    turns.forEach((turn, index) => {
      const run = (): Eventually<void> => drive(this.run(stage, turn, (steps) => report(index, steps)));
      if (this.laneOf(turn.link).offer({ size: stage.crossing.size, run })) return;
      report(index, [unstartedStep(stage, turn.subject, skipped('shed'))]);
    });
    report(turns.length, known);
  }

  depthOf(link: Link): number {
    return this.lanes.get(link.entry)?.get(link.name)?.depth ?? 0;
  }

  /** Gives the lanes `graceMs` to finish; what is left is recorded as skipped. */
  async drain(graceMs: number): Promise<void> {
    const idle = this.outstanding === 0 ? Promise.resolve() : new Promise<void>((resolve) => (this.onIdle = resolve));
    await within(graceMs, idle);
    this.shutdown.cancel('shutdown');
    await idle;
  }

  private *run(stage: Stage, turn: Turn, done: (steps: StepRecord[]) => void): Steps<void> {
    const discovery = turn.link.standIn?.discovery();
    if (discovery) yield* wait(awaitDiscovery(discovery, turn.subject.timeoutMs, this.shutdown));
    const bounds = { deadline: chainClock() + stage.call.policy.timeoutMs, cancellation: this.shutdown };
    const turns = turn.link.standIn ? successorsOf(stage, turn) : [turn];
    done(yield* wait(allOf(turns.map((each) => runStep(stage, each, bounds)))));
  }

  private laneOf({ entry, name }: Link): ShadowLane {
    let byName = this.lanes.get(entry);
    if (!byName) this.lanes.set(entry, (byName = new Map<string, ShadowLane>()));
    let lane = byName.get(name);
    if (!lane) byName.set(name, (lane = new ShadowLane(entry.shadow)));
    return lane;
  }
}

export async function awaitDiscovery(
  discovery: Promise<unknown>,
  ms: number,
  cancellation: Cancellation,
): Promise<void> {
  let stopListening = (): void => {};
  const cancelled = new Promise<void>((resolve) => (stopListening = cancellation.listen(resolve)));
  if (!cancellation.cause) await within(ms, Promise.race([discovery, cancelled]));
  stopListening();
}

/** What a stand-in's entry runs for this crossing now: the stand-in still, or the interceptors found since. */
function successorsOf({ call, crossing }: Stage, { link: { entry }, payload }: Turn): Turn[] {
  return call.policy
    .plan(crossing.event, crossing.phase)
    .links.filter((link) => link.entry === entry && isSelected(link, crossing, call.caller, payload))
    .filter((link) => subjectFor(link, call.caller).mode === 'audit')
    .map((link) => ({ link, subject: link.subjects.audit, payload }));
}
