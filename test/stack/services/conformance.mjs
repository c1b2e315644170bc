// The official MCP conformance suite, run against a server's URL.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { installNode, installPackage } from './node.mjs';

export function installConformance() {
  return {
    node: join(installNode(), 'node'),
    suite: installPackage('@modelcontextprotocol/conformance', '0.2.0-alpha.12'),
  };
}

/** The names of the server scenarios that a revision requires. */
export function requiredScenarios(revision) {
  return parse(readFileSync(join(installConformance().suite, 'requirements', `${revision}.yaml`), 'utf8')).server;
}

/** Gives each scenario's checks (`id`, `status`, `errorMessage`) by its name, the unscored scenarios included. */
export async function runConformance(url, revision) {
  const { node, suite } = installConformance();
  const output = mkdtempSync(join(tmpdir(), 'sightline-conformance-'));
  const args = [join(suite, 'dist/index.js'), 'server', '--url', url, '--requirements', revision, '-o', output];
  try {
    // A failed check also makes it exit 1, so the results decide.
    const failure = await new Promise((resolve) =>
      execFile(node, args, { timeout: 200_000, maxBuffer: 2 ** 26 }, resolve),
    );
    const folders = readdirSync(output);
    if (failure && (failure.killed || folders.length === 0)) throw failure;
    return Object.fromEntries(
      folders.map((folder) => [
        folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ''),
        JSON.parse(readFileSync(join(output, folder, 'checks.json'), 'utf8')),
      ]),
    );
  } finally {
    rmSync(output, { recursive: true, force: true });
  }
}
