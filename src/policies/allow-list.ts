import { matchesGlob } from '../protocol/glob.js';
import { listOf, TEXT } from './options.js';

export const ALLOW_OPTION = listOf(TEXT, 'Values to leave alone. * stands for any characters.');

/** Case is ignored, and so is the punctuation in a number. */
export function allowList(globs: readonly string[] = []): ((value: string) => boolean) | undefined {
  if (globs.length === 0) return undefined;
  const allowed = globs.map(normalise);
  return (value) => {
    const normal = normalise(value);
    return allowed.some((glob) => matchesGlob(glob, normal));
  };
}

function normalise(value: string): string {
  const lower = value.toLowerCase();
  // Dots between three groups or fewer are a phone number's; an IP address needs its own.
  const isNumber = /^(?:[a-z]{2}\d\d[a-z\d *-]+|[\d ()+*-]+|\+?(?:\d+\.)?\d{3}\.\d{3}\.\d{4})$/.test(lower);
  return isNumber ? lower.replace(/[ ().+-]/g, '') : lower;
}
