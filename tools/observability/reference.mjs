import { ATTRIBUTES, BUCKETS, KEY, LABEL_LIMITS, METRICS, OTHER, SPANS } from '../../dist/telemetry/catalogue.js';
import { prometheusName } from './promql.mjs';

const code = (text) => `\`${text}\``;
const keys = (names) => names.map((name) => code(KEY[name])).join(', ');
const table = (head, rows) => [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');

export function reference() {
  const spans = Object.values(SPANS).map(({ name, kind, about, attributes }) => [name, kind, about, keys(attributes)]);
  const metrics = Object.values(METRICS).map((metric) => [
    `${code(metric.name)}<br>${code(prometheusName(metric))}`,
    metric.kind,
    metric.description,
    keys(metric.attributes),
  ]);
  const attributes = Object.values(ATTRIBUTES).map(({ key, about }) => [code(key), about]);
  const limits = [
    [keys(['interceptor']), LABEL_LIMITS.interceptors],
    [keys(['event', 'method']), `${LABEL_LIMITS.methods}, besides the SEP's events and the handshake`],
    [keys(['tool', 'prompt']), `${LABEL_LIMITS.names}, of which failed calls can add only the first half`],
    [keys(['errorType']), `${LABEL_LIMITS.errors}, besides the usual codes`],
  ];

  return `<!-- Made from src/telemetry/catalogue.ts by \`node tools/generate-observability.mjs\`. -->

# Span and metric reference

[Observability](observability.md) says how to export and use these. None of them holds a payload value, a finding's
text or an exception's text.

## Spans

${table(['Name', 'Kind', 'Covers', 'Attributes'], spans)}

A step's span has the status \`ERROR\` only when the interceptor failed. A violation is not an error, on its own span or
on the \`SERVER\` span, although that one still carries the JSON-RPC code. A step that never started has no span. If it
had an effect, the effect is on the chain's span or, once that has ended, on a span of no length.

## Metrics

The second name is the one in Prometheus. There, a label's dots become underscores, \`job\` is the service and
\`instance\` is the process.

${table(['Name', 'Kind', 'Measures', 'Attributes'], metrics)}

The violation, fail-open and audit counters are exported at zero as soon as a policy is loaded. Histogram buckets end at
${BUCKETS.join(', ')} seconds.

## Attributes

${table(['Key', 'Value'], attributes)}

## Label limits

A process keeps this many values for each group of labels, and reports any further value as ${code(OTHER)}.

${table(['Labels', 'Values'], limits)}
`;
}
