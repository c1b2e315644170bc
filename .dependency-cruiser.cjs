// The rooms of src/ and what each may import. cli/ may import all of them.
const rooms = {
  protocol: [],
  wire: ['protocol'],
  child: ['protocol'],
  detect: [],
  chain: ['protocol'],
  policies: ['protocol', 'detect'],
  config: ['protocol'],
  http: ['protocol', 'wire'],
  server: ['protocol', 'wire', 'http', 'telemetry'],
  remote: ['protocol', 'wire', 'child'],
  telemetry: ['protocol', 'chain'],
  audit: ['protocol', 'chain', 'detect'],
  boundary: ['protocol', 'chain', 'wire', 'detect'],
  proxy: ['protocol', 'boundary', 'wire', 'http', 'child', 'detect'],
  rollout: ['protocol', 'audit', 'chain', 'boundary', 'wire', 'detect'],
  library: ['protocol', 'chain', 'boundary', 'wire', 'telemetry', 'detect'],
};

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: { path: '^src' }, to: { circular: true } },
    {
      name: 'no-dev-dependency',
      severity: 'error',
      from: { path: '^src' },
      to: { dependencyTypes: ['npm-dev'], dependencyTypesNot: ['npm-peer', 'type-only'] },
    },
    ...Object.entries(rooms).map(([room, allowed]) => ({
      name: `room-${room}`,
      severity: 'error',
      from: { path: `^src/${room}/` },
      to: { path: '^src/', pathNot: `^src/(${[room, ...allowed].join('|')})/` },
    })),
    {
      name: 'mcp-sdk-stays-in-server-and-remote',
      severity: 'error',
      from: { path: '^src/', pathNot: '^src/(server|remote)/' },
      to: { path: '@modelcontextprotocol/' },
    },
    {
      name: 'chain-knows-no-telemetry',
      severity: 'error',
      from: { path: '^src/chain/' },
      to: { path: '@opentelemetry/' },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
