// Docker Compose from conda-forge. It checks a compose file without a Docker engine.
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { cachedProgram, run } from './collector-tools.mjs';

export function installCompose() {
  return cachedProgram('docker-compose', async (folder, output) => {
    const prefix = join(folder, 'prefix');
    await run('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', '--no-deps', 'docker-compose']);
    const places = ['bin', 'libexec/docker/cli-plugins'].map((place) => join(prefix, place, 'docker-compose'));
    copyFileSync(places.find(existsSync) ?? places[0], output);
  });
}
