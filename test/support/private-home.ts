// Keeps the keys and logs that tests create out of the developer's own folders.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const home = mkdtempSync(join(tmpdir(), 'sightline-home-'));
process.env.XDG_CONFIG_HOME = join(home, 'config');
process.env.XDG_STATE_HOME = join(home, 'state');
for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) delete process.env[name];
afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));
