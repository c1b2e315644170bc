import { allOf, wait, type Eventually, type Steps } from '../protocol/eventually.js';
import { skipped } from './classify.js';
import { isRenamed } from './immutable.js';
import type { Link } from './link.js';
import type { Plan } from './plan.js';
import type { SkipCause, StepRecord, StepSubject } from './records.js';
import { isSelected, subjectFor } from './selection.js';
import { runStep, unstartedStep, type Bounds, type Stage, type Turn } from './step.js';

/** The SEP's execution model for one crossing: who runs when, on what, and what stops the rest. */
export class Sequence {
  payload: unknown;
  blocker: StepRecord | undefined;
  /** The active steps. */
  readonly steps: StepRecord[] = [];
  readonly deferred: StepSubject[] = [];
  /** Audit-mode steps for the background lanes. */
  readonly queued: Turn[] = [];
  /** Audit-mode steps that started here or never will. */
  readonly shadowed: Eventually<StepRecord>[] = [];
  readonly everyStep: Eventually<StepRecord>[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly bounds: Bounds,
  ) {
    this.payload = stage.crossing.payload;
  }

  *run({ mutators, validators }: Plan): Steps<void> {
    const { crossing } = this.stage;
    if (crossing.direction === 'receiving') yield* this.together(validators);
    for (const link of mutators) {
      const step = this.start(link);
      if (step) this.take(step instanceof Promise ? yield* wait(step) : step);
    }
    // After a rename, the validators that already ran have judged another tool.
    const renamed = (): boolean =>
      !this.blocker && this.payload !== crossing.payload && isRenamed(crossing.payload, this.payload, crossing);
    if (crossing.direction === 'sending' || renamed()) yield* this.together(validators);
  }

  private *together(validators: readonly Link[]): Steps<void> {
    const started = validators.map((link) => this.start(link)).filter((step) => step !== undefined);
    for (const step of yield* wait(allOf(started))) this.take(step);
  }

  /** Starts an active link's step. An audit-mode one is set aside, and nothing waits for it. */
  private start(link: Link): Eventually<StepRecord> | undefined {
    const { stage, payload } = this;
    if (!isSelected(link, stage.crossing, stage.call.caller, payload)) return undefined;
    const subject = subjectFor(link, stage.call.caller);
    const turn = { link, subject, payload };
    const audit = subject.mode === 'audit';
    const stop: SkipCause | undefined = this.blocker ? 'halted' : this.bounds.cancellation.cause;
    if (audit) this.deferred.push(subject);
    if (audit && !stop && !stage.crossing.awaitAudit) {
      this.queued.push(turn);
      return undefined;
    }
    const step = stop ? unstartedStep(stage, subject, skipped(stop)) : runStep(stage, turn, this.bounds);
    this.everyStep.push(step);
    if (!audit) return step;
    this.shadowed.push(step);
    return undefined;
  }

  private take(step: StepRecord): void {
    this.steps.push(step);
    if (step.effect === 'changed') this.payload = step.output;
    else if (step.effect === 'blocked') this.blocker ??= step;
  }
}
