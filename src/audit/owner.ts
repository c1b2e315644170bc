// Whether the process behind a stream, or behind a claim to ship one, is still there.
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { ownerPath, type StreamFiles } from './folder.js';
import { sha256 } from './format.js';
import { codeOf, unlessMissing } from './system-error.js';

/** A writer touches its owner file this often, for the sake of those who cannot see its process. */
export const HEARTBEAT_MS = 15_000;
const SILENCE_MS = 8 * HEARTBEAT_MS;
const DAY_MS = 86_400_000;

function fromProc(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** On Linux, tells a process from a later one with its pid. A zombie has none. */
function birthOf(pid: number): string | undefined {
  const fields = fromProc(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))
    ?.replace(/^.*\) /s, '')
    .split(' ');
  return fields?.[0] === 'Z' ? 'ended' : fields?.[19];
}

let self: string | undefined;

/** `scope pid birth`, where processes with the same scope can see each other's pids. */
export function thisProcess(): string {
  if (self !== undefined) return self;
  const scope = sha256(`${hostname()} ${fromProc(() => readlinkSync('/proc/self/ns/pid')) ?? ''}`).slice(0, 16);
  return (self = `${scope} ${process.pid} ${birthOf(process.pid) ?? '-'}`);
}

export function isAlive(identity: string, lastHeardMs: number): boolean {
  const [scope, pid, birth] = identity.trim().split(' ');
  const silence = Date.now() - lastHeardMs;
  if (scope !== thisProcess().split(' ')[0] || !(Number(pid) > 0)) return silence < SILENCE_MS;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return false;
  }
  const actual = birthOf(Number(pid));
  return actual === undefined ? silence < DAY_MS : actual === birth;
}

export function isBeingWritten({ base, hasOwner }: StreamFiles): boolean {
  const path = ownerPath(base);
  return hasOwner && (unlessMissing(() => isAlive(readFileSync(path, 'utf8'), statSync(path).mtimeMs)) ?? false);
}
