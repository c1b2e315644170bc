// Writes the dashboards and the telemetry reference from the built catalogue. `--check` only names the stale ones.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { DASHBOARDS } from './observability/dashboards.mjs';
import { reference } from './observability/reference.mjs';

const inProject = (path) => new URL(`../${path}`, import.meta.url);
const page = 'docs/telemetry-reference.md';
const files = { [page]: await format(reference(), { ...(await resolveConfig(inProject(page))), parser: 'markdown' }) };
for (const [name, build] of Object.entries(DASHBOARDS))
  files[`dashboards/${name}.json`] = `${JSON.stringify(build(), null, 2)}\n`;

for (const [path, text] of Object.entries(files)) {
  const file = inProject(path);
  if (!process.argv.includes('--check')) writeFileSync(file, text);
  else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    console.error(`${path} is out of date: run node tools/generate-observability.mjs`);
    process.exitCode = 1;
  }
}
