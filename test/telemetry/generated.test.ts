import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';

const read = (path) => readFileSync(path, 'utf8');
const dashboards = ['latency', 'rollout', 'safety'].map((name) => JSON.parse(read(`dashboards/${name}.json`)));

test('the dashboards and the reference page are what the catalogue generates', () => {
  const { status, stderr } = spawnSync(process.execPath, ['tools/generate-observability.mjs', '--check']);
  expect([status, String(stderr)]).toEqual([0, '']);
});

test.each(dashboards)('$title has its filters, and every panel explains itself', ({ templating, panels }) => {
  expect(templating.list.map(({ name }) => name)).toEqual(['datasource', 'service', 'interceptor', 'jaeger']);
  for (const { title, description, fieldConfig, datasource, gridPos, targets } of panels) {
    expect(title && description && fieldConfig.defaults.unit, title).toBeTruthy();
    expect(datasource.uid).toBe('${datasource}');
    expect(gridPos.x + gridPos.w).toBeLessThanOrEqual(24);
    for (const { expr } of targets) expect(expr).toContain('job=~"$service"');
  }
});

test('every alert has a runbook entry and a dashboard, and names only what the reference lists', () => {
  const reference = read('docs/telemetry-reference.md');
  const known = (name) => reference.includes(`\`${name}\``) || reference.includes(`\`${name.replaceAll('_', '.')}\``);
  for (const { alert, expr, annotations } of parse(read('collectors/alerts.yaml')).groups[0].rules) {
    for (const name of expr.match(/sightline_\w+/g)) expect(known(name.replace(/_bucket$/, '')), name).toBe(true);
    if (!alert) continue;
    expect(annotations.runbook).toBe(`docs/runbooks.md#${alert.toLowerCase()}`);
    expect(read('docs/runbooks.md')).toContain(`\n## ${alert}\n`);
    expect(dashboards.map(({ uid }) => `/d/${uid}`)).toContain(annotations.dashboard);
  }
});
