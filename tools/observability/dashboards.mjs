import { KEY } from '../../dist/telemetry/catalogue.js';
import { bars, dashboard, graph, query, traceLink } from './panels.mjs';
import { count, label, max, quantile, rate, runs, select, share, sum } from './promql.mjs';

const EACH = ['job', 'interceptor'];
const WHO = '{interceptor} ({job})';
const SLOW_TRACES = [traceLink('Its traces over 250 ms', { minDuration: '250ms' }), traceLink('All its traces')];
const tracesWith = (title, key, value) => [traceLink(title, { tags: { [key]: value } })];

const STORED_SPANS = `traces_span_metrics_duration_seconds_bucket{job=~"$service", ${label('interceptor')}=~"$interceptor"}`;

const percentile = (percent) =>
  graph(
    {
      title: `Interceptor p${percent}`,
      description: `${percent}% of runs finish within this time, for each interceptor and phase, in both modes.`,
      unit: 's',
      width: 8,
      links: SLOW_TRACES,
    },
    query(quantile(percent / 100, 'stepDuration', [...EACH, 'phase']), '{interceptor} {phase} ({job})'),
  );

const latency = () =>
  dashboard({ name: 'latency', title: 'Latency', description: 'Which interceptor makes calls slow or fail?' }, [
    bars(
      {
        title: 'Slowest interceptors',
        description: 'p99 over the time range, of the active interceptors that callers wait for. Click for traces.',
        unit: 's',
        alarm: 0.25,
        links: SLOW_TRACES,
      },
      query(`sort_desc(topk(10, ${quantile(0.99, 'stepDuration', EACH, { mode: 'active' }, count)} >= 0))`, WHO),
    ),
    graph(
      {
        title: 'Stored traces',
        description:
          'Each dot is one run in a stored trace: click it to open the trace. ' +
          'The line is the p99 of stored runs only, which lean towards slow and failed calls.',
        unit: 's',
        links: SLOW_TRACES,
      },
      query(`histogram_quantile(0.99, ${rate([...EACH, 'le'], STORED_SPANS)})`, WHO).exemplar(true),
    ),
    percentile(50),
    percentile(95),
    percentile(99),
    graph(
      {
        title: 'Chain time beside upstream time',
        description: 'p95 of each chain and of the upstream. If only the upstream is slow, no interceptor is at fault.',
        unit: 's',
      },
      query(quantile(0.95, 'chainDuration', ['job', 'phase']), '{phase} chain ({job})'),
      query(quantile(0.95, 'clientDuration', ['job']), 'upstream ({job})'),
      query(quantile(0.95, 'serverDuration', ['job']), 'whole call ({job})'),
    ),
    graph(
      {
        title: 'Failures by cause',
        description: 'Runs a second that gave no verdict, whatever policy made of that. Empty when none has failed.',
        unit: 'ops',
        links: tracesWith('Its failed traces', KEY.outcome, 'failed'),
      },
      query(rate([...EACH, 'cause'], select('invocations', { outcome: 'failed' })), '{interceptor} {cause} ({job})'),
    ),
  ]);

const AUDIT = { mode: 'audit' };
const WOULD_BLOCK_TRACES = tracesWith('Traces that it would block', KEY.effect, 'would_block');

const rollout = () =>
  dashboard({ name: 'rollout', title: 'Rollout', description: 'What would change if a trial were enforced?' }, [
    graph(
      {
        title: 'Would block, beside blocked',
        description: 'The share of runs that would refuse the message in audit mode, and that do when active.',
        unit: 'percentunit',
        links: WOULD_BLOCK_TRACES,
      },
      query(share(EACH, { effect: 'would_block' }, AUDIT), '{interceptor} would block ({job})'),
      query(share(EACH, { effect: 'blocked' }, { mode: 'active' }), '{interceptor} blocked ({job})'),
    ),
    graph(
      {
        title: 'Would change, beside changed',
        description: 'The share of runs that would alter the message in audit mode, and that do when active.',
        unit: 'percentunit',
        links: tracesWith('Traces that it would change', KEY.effect, 'would_change'),
      },
      query(share(EACH, { effect: 'would_change' }, AUDIT), '{interceptor} would change ({job})'),
      query(share(EACH, { effect: 'changed' }, { mode: 'active' }), '{interceptor} changed ({job})'),
    ),
    graph(
      {
        title: 'Violation rate',
        description: 'Messages a second that a validator found invalid, at any severity.',
        unit: 'ops',
        links: tracesWith('Traces with a violation', KEY.outcome, 'violated'),
      },
      query(rate([...EACH, 'mode'], select('violations')), '{interceptor} {mode} ({job})'),
    ),
    bars(
      {
        title: 'Violations',
        description: 'How many in the time range, by mode and severity. Only severity error can block.',
        unit: 'short',
        links: tracesWith('Traces with a violation', KEY.outcome, 'violated'),
      },
      query(
        `sort_desc(${count([...EACH, 'mode', 'severity'], select('violations'))} > 0)`,
        '{interceptor} {mode} {severity} ({job})',
      ),
    ).noValue('None'),
    graph(
      {
        title: 'Runs by mode',
        description: 'Runs a second. Under enforcePercent an interceptor has both modes.',
        unit: 'ops',
        width: 8,
      },
      query(rate([...EACH, 'mode'], select('invocations')), '{interceptor} {mode} ({job})'),
    ),
    graph(
      {
        title: 'Shed runs',
        description:
          "Audit-mode runs a second that were skipped because their lane was full: gaps in a trial's evidence.",
        unit: 'ops',
        width: 8,
      },
      query(runs(rate, EACH, { cause: 'shed' }, AUDIT), WHO),
    ),
    graph(
      {
        title: 'Audit-mode queue',
        description: "Runs waiting in each interceptor's background lane.",
        unit: 'short',
        width: 8,
      },
      query(sum(EACH, select('shadowQueue')), WHO),
    ),
  ]);

const FAIL_OPEN_TRACES = tracesWith('Traces that it let through', KEY.effect, 'failed_open');

const safety = () =>
  dashboard(
    { name: 'safety', title: 'Safety and audit', description: 'Did anything pass unchecked, or go unrecorded?' },
    [
      bars(
        {
          title: 'Fail-opens',
          description: 'How many messages in the time range passed unchecked because an interceptor failed.',
          unit: 'short',
          alarm: 1,
          width: 8,
          links: FAIL_OPEN_TRACES,
        },
        query(`sort_desc(${count(EACH, select('failOpens'))})`, WHO),
      ),
      graph(
        {
          title: 'Fail-open rate',
          description: 'Messages a second that passed unchecked. It should be zero.',
          unit: 'ops',
          width: 8,
          links: FAIL_OPEN_TRACES,
        },
        query(rate(EACH, select('failOpens')), WHO),
      ),
      graph(
        {
          title: 'Open circuits',
          description: 'How many processes have stopped calling a remote interceptor after repeated failures.',
          unit: 'short',
          width: 8,
        },
        query(sum(EACH, select('circuitOpen')), WHO),
      ).lineInterpolation('stepAfter'),
      bars(
        {
          title: 'Lost audit events',
          description: 'How many events in the time range could not be kept.',
          unit: 'short',
          alarm: 1,
          width: 8,
        },
        query(count(['job'], select('auditLost')), '{job}'),
      ),
      graph(
        {
          title: 'Audit events',
          description: 'Events a second written to the local log, acknowledged by Kafka, and lost.',
          unit: 'ops',
          width: 16,
        },
        query(rate(['job'], select('auditEvents')), 'written ({job})'),
        query(rate(['job'], select('auditShipped')), 'shipped ({job})'),
        query(rate(['job'], select('auditLost')), 'lost ({job})'),
      ),
      graph(
        {
          title: 'Audit backlog',
          description: 'What is in the local log but not yet in Kafka, for the process that is furthest behind.',
          unit: 'bytes',
          width: 8,
        },
        query(max(['job'], select('auditBacklog')), '{job}'),
      ),
      graph(
        {
          title: 'Audit backlog age',
          description: 'How long the oldest unshipped event has waited.',
          unit: 's',
          width: 8,
        },
        query(max(['job'], select('auditBacklogAge')), '{job}'),
      ),
      graph(
        {
          title: 'Dropped spans',
          description: 'Spans a second that never reached the Collector. Metrics and audit events are not affected.',
          unit: 'ops',
          width: 8,
        },
        query(rate(['job', 'reason'], select('droppedSpans')), '{reason} ({job})'),
      ),
    ],
  );

export const DASHBOARDS = { latency, rollout, safety };
