import { accessSync, closeSync, constants, openSync, readSync } from 'node:fs';
import { extname, resolve } from 'node:path';

const INTERPRETERS: Readonly<Record<string, string>> = {
  '.js': process.execPath,
  '.mjs': process.execPath,
  '.cjs': process.execPath,
  '.py': process.platform === 'win32' ? 'python' : 'python3',
};

/** The program and arguments that run `command`. A script that cannot run by itself gets its interpreter. */
export function commandLine(command: string, args: readonly string[], cwd = '.'): [string, string[]] {
  const interpreter = INTERPRETERS[extname(command)];
  if (!interpreter) return [command, [...args]];
  const script = resolve(cwd, command);
  if (!permits(script, constants.R_OK)) return [command, [...args]];
  const runsByItself = process.platform !== 'win32' && permits(script, constants.X_OK) && hasShebang(script);
  return runsByItself ? [script, [...args]] : [interpreter, [script, ...args]];
}

function permits(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

function hasShebang(path: string): boolean {
  const file = openSync(path, 'r');
  try {
    const start = Buffer.alloc(2);
    readSync(file, start);
    return start.toString() === '#!';
  } finally {
    closeSync(file);
  }
}
