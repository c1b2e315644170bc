// A newer Node from conda-forge, and npm tools that are kept apart from the project's own dependencies.
// `node test/stack/services/node.mjs` installs Node and prints its bin folder.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const NODE_VERSION = '24.16.0';
const cache = process.env.SIGHTLINE_TEST_CACHE ?? join(homedir(), '.cache', 'sightline-tests');

/** Fills a folder of the cache unless that was done before. An interrupted install starts again. */
function installOnce(name, command, argumentsFor) {
  const folder = join(cache, name);
  const marker = join(folder, '.installed');
  if (existsSync(marker)) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(cache, { recursive: true });
  execFileSync(command, argumentsFor(folder), { stdio: 'pipe', cwd: cache });
  writeFileSync(marker, '');
  return folder;
}

/** Returns the folder that holds Node 24's `node` and `npm`. Needs `micromamba` on the first call. */
export function installNode() {
  const create = (prefix) => ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', `nodejs=${NODE_VERSION}`];
  return join(installOnce(`node-${NODE_VERSION}`, 'micromamba', create), 'bin');
}

/** Returns the folder of an npm package, installed at exactly that version with no install scripts. */
export function installPackage(name, version) {
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund'];
  const install = (prefix) => ['install', '--prefix', prefix, ...flags, `${name}@${version}`];
  return join(installOnce(`${name.split('/').at(-1)}-${version}`, 'npm', install), 'node_modules', name);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(installNode());
