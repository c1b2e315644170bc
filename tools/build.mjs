// Compiles src/ to dist/, then bundles the CLI.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { bundleCli } from './bundle-cli.mjs';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const { status } = spawnSync(process.execPath, [tsc], { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);
await bundleCli();
