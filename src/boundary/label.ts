import { scrubText } from '../detect/index.js';
import { BoundedMap } from '../protocol/bounded-map.js';

const LONGEST_LABEL = 128;
const labels = new BoundedMap<string, string>(2048);

/** A name that a caller chose, made fit for telemetry: short, and free of personal data and secrets. */
export function labelOf(text: string): string {
  // Cutting could leave half of a secret, which the detectors would not know.
  if (text.length > LONGEST_LABEL) return '_other';
  let label = labels.get(text);
  if (label === undefined) labels.set(text, (label = scrubText(text)));
  return label;
}
