// What is compared with what. A ratio is `[label, compute, target]`; one without a target is only published.
import { measureStart } from './measure.mjs';
import {
  bareRelay,
  direct,
  entry,
  mcpProxy,
  sdkRelay,
  sightline,
  sightlineWithoutConfig,
  trivial,
} from './subjects.mjs';

const ON = { subject: sightline() };
const BARE = { subject: bareRelay };
const SDK = { subject: sdkRelay };
const MCP_PROXY = { subject: mcpProxy };
const MUTATING = {
  subject: sightline({ interceptors: [...trivial(4), entry('rewrite')] }),
  expect: (text) => text.replace('The', 'Our'),
};
const watching = (name) => ({ subject: sightline({ interceptors: [entry(name, { mode: 'audit' })] }) });

const over = (key, top, bottom) => (figures) => figures[top][key] / figures[bottom][key];
const addedOver = (top, bottom, base) => (figures) =>
  (figures[top].p50 - figures[base].p50) / (figures[bottom].p50 - figures[base].p50);

export const ROWS = [
  {
    name: 'http-stdio',
    title: 'HTTP to stdio',
    front: 'http',
    subjects: { 'bare relay': BARE, 'mcp-proxy': MCP_PROXY, sightline: ON },
    ratios: [['CPU over mcp-proxy', over('cpu', 'sightline', 'mcp-proxy'), 0.7]],
  },
  {
    name: 'latency',
    title: 'HTTP to stdio, one in flight',
    front: 'http',
    inFlight: 1,
    subjects: {
      'no proxy, stdio': { subject: direct, front: 'stdio' },
      'no proxy, HTTP': { subject: direct },
      'bare relay': BARE,
      'mcp-proxy': MCP_PROXY,
      sightline: ON,
    },
    ratios: [
      ['added p50 over mcp-proxy', addedOver('sightline', 'mcp-proxy', 'no proxy, stdio'), 0.4],
      ['the same, counted from a server that speaks HTTP', addedOver('sightline', 'mcp-proxy', 'no proxy, HTTP')],
    ],
  },
  {
    name: 'start',
    title: 'HTTP to stdio, until the first answer and then at rest',
    front: 'http',
    measure: measureStart,
    subjects: { 'bare relay': BARE, 'mcp-proxy': MCP_PROXY, sightline: ON },
    ratios: [
      ['start-up time over mcp-proxy', over('startupMs', 'sightline', 'mcp-proxy'), 0.6],
      ['idle memory over mcp-proxy', over('rss', 'sightline', 'mcp-proxy'), 0.8],
    ],
  },
  {
    name: 'http-http',
    title: 'HTTP to HTTP',
    front: 'http',
    back: 'json',
    subjects: { 'bare relay': BARE, 'SDK relay': SDK, sightline: ON, 'sightline, SSE': { ...ON, back: 'sse' } },
    ratios: [
      ['CPU over the SDK relay', over('cpu', 'sightline', 'SDK relay'), 0.3],
      ['CPU when the upstream answers in SSE, over JSON', over('cpu', 'sightline, SSE', 'sightline')],
    ],
  },
  {
    name: 'stdio',
    title: 'stdio',
    subjects: {
      'bare relay': BARE,
      'SDK relay': SDK,
      sightline: ON,
      sampled: { subject: sightline({ sampled: 0.1 }) },
    },
    ratios: [
      ['CPU over the SDK relay', over('cpu', 'sightline', 'SDK relay'), 3],
      ['CPU over the SDK relay, 10% of traces sampled', over('cpu', 'sampled', 'SDK relay'), 1.7],
    ],
  },
  {
    name: 'stdio-100k',
    title: 'stdio, 100 KB',
    size: 100_000,
    subjects: { 'bare relay': BARE, 'SDK relay': SDK, sightline: ON, mutation: MUTATING },
    ratios: [
      ['CPU over the SDK relay', over('cpu', 'sightline', 'SDK relay'), 1],
      ['CPU with a mutation in both phases, over none', over('cpu', 'mutation', 'sightline')],
    ],
  },
  {
    name: 'audit-mode',
    title: 'stdio, 100 calls a second, one audit-mode interceptor',
    inFlight: 1,
    rate: 100,
    subjects: { 'no proxy': { subject: direct }, instant: watching('allow'), 'waits 100 ms': watching('wait') },
    ratios: [['added p50, waiting over instant', addedOver('waits 100 ms', 'instant', 'no proxy'), 1.2]],
  },
  {
    name: 'scaling',
    title: 'stdio, growing payloads and chains',
    subjects: {
      '1 KB': ON,
      '10 KB': { ...ON, size: 10_000 },
      '100 KB': { ...ON, size: 100_000 },
      '1 MB': { ...ON, size: 1_000_000 },
      '50 interceptors': { subject: sightline({ interceptors: trivial(50) }) },
    },
    ratios: [
      ['CPU, 10 KB over 1 KB', over('cpu', '10 KB', '1 KB'), 11],
      ['CPU, 100 KB over 10 KB', over('cpu', '100 KB', '10 KB'), 11],
      ['CPU, 1 MB over 100 KB', over('cpu', '1 MB', '100 KB'), 11],
      ['CPU, 50 interceptors over 5', over('cpu', '50 interceptors', '1 KB'), 11],
    ],
  },
  {
    name: 'costs',
    title: 'stdio, other set-ups',
    subjects: {
      sightline: ON,
      mutation: MUTATING,
      remote: { subject: sightline({ remote: true }) },
      strict: { subject: sightline({ strict: true }) },
      'no config': { subject: sightlineWithoutConfig },
    },
    ratios: [
      ['CPU with a mutation in both phases, over everything on', over('cpu', 'mutation', 'sightline')],
      ['CPU with one remote interceptor more, over everything on', over('cpu', 'remote', 'sightline')],
      ['CPU with strict: true, over everything on', over('cpu', 'strict', 'sightline')],
      ['p50 with strict: true, over everything on', over('p50', 'strict', 'sightline')],
      ['CPU with no config, over everything on', over('cpu', 'no config', 'sightline')],
    ],
  },
];
