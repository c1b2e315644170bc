// A Python environment with the official `mcp` package, built on first use.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const MCP_VERSION = '2.4.1';
const run = promisify(execFile);

/** Resolves to the interpreter's path. */
export async function installPython() {
  const cache = process.env.SIGHTLINE_TEST_CACHE ?? join(homedir(), '.cache', 'sightline-tests');
  const ready = join(cache, `python-mcp-${MCP_VERSION}`);
  if (!existsSync(ready)) {
    mkdirSync(cache, { recursive: true });
    // A virtual environment cannot be moved, so a link marks the finished one.
    const venv = mkdtempSync(`${ready}-`);
    try {
      await run('python3', ['-m', 'venv', venv]);
      await run(join(venv, 'bin', 'python'), ['-m', 'pip', 'install', '--quiet', `mcp==${MCP_VERSION}`]);
      symlinkSync(venv, ready);
    } catch (error) {
      rmSync(venv, { recursive: true, force: true });
      if (!existsSync(ready)) throw error;
    }
  }
  return join(ready, 'bin', 'python');
}
