import picocolors from 'picocolors';
import type { Colors } from 'picocolors/types.js';

/** Colour only on a terminal, or when asked for. picocolors alone would also colour a pipe whenever `CI` is set. */
export function stdoutColors(): Colors {
  const { FORCE_COLOR, NO_COLOR } = process.env;
  const wanted = FORCE_COLOR ? FORCE_COLOR !== '0' : process.stdout.isTTY && process.stdout.hasColors();
  return picocolors.createColors(Boolean(wanted) && !NO_COLOR);
}
