// What a process holds, read from Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';

function statusOf(pid) {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return { state, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

export const descriptorCount = (pid) => readdirSync(`/proc/${pid}/fd`).length;

export const isRunning = (pid) => (statusOf(pid)?.state ?? 'Z') !== 'Z';

/** Includes children that have ended but were not collected. */
export const childrenOf = (pid) =>
  readdirSync('/proc')
    .map(Number)
    .filter((other) => other > 0 && statusOf(other)?.parent === pid);
