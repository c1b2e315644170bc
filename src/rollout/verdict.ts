import { plural } from '../protocol/plural.js';
import { formatCount, formatDuration, formatLimit, formatPercent } from './format.js';
import type { Judgement, ReportEntry, Thresholds, Trial, Verdict } from './report-types.js';
import { smallestCount, wilson } from './statistics.js';

export const DEFAULT_THRESHOLDS: Thresholds = { maxBlockRate: 0.01, maxChangeRate: 0, maxP99Ms: null };

/** The least favourable first. */
export const VERDICTS: readonly Verdict[] = ['not_ready', 'not_enough_evidence', 'review_changes', 'ready'];

/** From this share of unrecorded runs on, those that were recorded may not speak for the rest. */
const MAX_UNRECORDED = 0.05;

/**
 * The entries behind the overall verdict: those on trial or, if there is none, those that were promoted. No call can
 * change the verdict of a config that was replaced or promoted, so it must not hold up a later trial.
 */
export function decidingEntries(entries: readonly ReportEntry[]): ReportEntry[] {
  const judged = entries.filter(({ verdict, mode }) => verdict !== null && mode !== 'retired');
  const onTrial = judged.filter(({ mode }) => mode !== 'active');
  return onTrial.length > 0 ? onTrial : judged;
}

/** The first verdict that has a reason applies. Reasons for later ones are given too: they are what comes next. */
export function judge(trial: Trial, thresholds: Thresholds): Judgement {
  const failings = reasonsAgainst(trial, thresholds);
  const doubts = reasonsToDoubt(trial, thresholds);
  const changes = reasonsToReview(trial, thresholds);
  if (failings.length > 0) {
    return { verdict: 'not_ready', reasons: [...failings, ...changes, ...failures(trial)], callsNeeded: null };
  }
  if (doubts.length > 0) {
    const callsNeeded = cleanCallsNeeded(trial, thresholds);
    const remedy =
      callsNeeded === null
        ? 'No number of calls can prove a rate of zero: set --max-block-rate above 0%.'
        : `${formatCount(callsNeeded)} more clean ${callsNeeded === 1 ? 'call' : 'calls'} would settle it.`;
    return {
      verdict: 'not_enough_evidence',
      reasons: [...doubts, remedy, ...changes, ...failures(trial)],
      callsNeeded,
    };
  }
  const { maxBlockRate } = thresholds;
  const safe = `${blocks(trial)}; the true rate is at most ${formatPercent(trial.blockRate.high, maxBlockRate)}, within the ${formatLimit(maxBlockRate)} limit.`;
  const reasons = [...changes, safe, ...failures(trial)];
  return { verdict: changes.length > 0 ? 'review_changes' : 'ready', reasons, callsNeeded: null };
}

function reasonsAgainst(trial: Trial, { maxBlockRate, maxP99Ms }: Thresholds): string[] {
  const reasons = [];
  if (trial.blockRate.low > maxBlockRate) {
    const low = formatPercent(trial.blockRate.low, maxBlockRate);
    reasons.push(`${blocks(trial)}; the true rate is at least ${low}, over the ${formatLimit(maxBlockRate)} limit.`);
  }
  if (maxP99Ms !== null && trial.latencyMs.p99 > maxP99Ms) {
    const p99 = formatDuration(trial.latencyMs.p99);
    reasons.push(`It would add ${p99} to a call at p99, over the ${formatDuration(maxP99Ms)} limit.`);
  }
  return reasons;
}

function reasonsToDoubt(trial: Trial, { maxBlockRate }: Thresholds): string[] {
  const reasons = [];
  if (trial.evaluated === 0) reasons.push('It has not evaluated any call yet.');
  else if (trial.blockRate.high > maxBlockRate) {
    const high = formatPercent(trial.blockRate.high, maxBlockRate);
    reasons.push(`${blocks(trial)}; the true rate could be ${high}, over the ${formatLimit(maxBlockRate)} limit.`);
  }
  const { shed, missing } = trial.runs;
  const share = unrecordedShare(trial, 0);
  if (share >= MAX_UNRECORDED) {
    reasons.push(
      `${formatPercent(share)} of its runs left no result (${formatCount(shed)} shed, ${formatCount(missing)} missing), so the rest may not be typical.`,
    );
  }
  return reasons;
}

function reasonsToReview({ wouldChange, evaluated }: Trial, { maxChangeRate }: Thresholds): string[] {
  if (wouldChange === 0 || wouldChange / evaluated <= maxChangeRate) return [];
  const share = formatPercent(wouldChange / evaluated, maxChangeRate);
  return [
    `It would have changed ${formatCount(wouldChange)} of ${plural(evaluated, 'call')} (${share}), over the ${formatLimit(maxChangeRate)} limit: look at the patches.`,
  ];
}

function failures({ failed, wouldBlockByFailure }: Trial): string[] {
  if (failed === 0) return [];
  const consequence =
    wouldBlockByFailure > 0
      ? `since it fails closed, that accounts for ${formatCount(wouldBlockByFailure)} of the blocks`
      : 'no call would have been blocked for that alone';
  return [`It failed on ${plural(failed, 'call')}; ${consequence}.`];
}

function blocks({ wouldBlock, evaluated }: Trial): string {
  const share = wouldBlock > 0 ? ` (${formatPercent(wouldBlock / evaluated)})` : '';
  return `It would have blocked ${formatCount(wouldBlock)} of ${plural(evaluated, 'call')}${share}`;
}

function unrecordedShare({ runs, evaluated }: Trial, moreCalls: number): number {
  const unrecorded = runs.shed + runs.missing;
  const runsPerCall = evaluated > 0 ? runs.finished / evaluated : 1;
  return unrecorded === 0 ? 0 : unrecorded / (unrecorded + runs.finished + moreCalls * runsPerCall);
}

function cleanCallsNeeded(trial: Trial, { maxBlockRate }: Thresholds): number | null {
  return smallestCount(
    (more) =>
      trial.evaluated + more > 0 &&
      wilson(trial.wouldBlock, trial.evaluated + more).high <= maxBlockRate &&
      unrecordedShare(trial, more) < MAX_UNRECORDED,
  );
}
