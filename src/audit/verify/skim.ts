import type { StoredEvent } from '../parse-event.js';
import type { TextLine } from '../text-lines.js';

const ATTRIBUTES = new RegExp(
  '^\\{"specversion":"1\\.0","type":"(sightline\\.(?:decision|shadow)\\.v1)","source":"(urn:uuid:[\\da-f-]{36})"' +
    ',"id":"(0{5}(?!0{15})\\d{15})","sequence":"\\3","prevhash":"([\\da-f]{64})"' +
    ',"time":"([\\w:.-]+)","service":"([\\w .:/@-]*)",',
);
/** A second `source`, `sequence` or `service`, however spelt, would give the event another place in a consumer's eyes. */
const ANOTHER_PLACE = /"s(?:ource"|equence"|ervice"\s*:)|\\u/g;
const NO_DATA = Object.freeze({});

/**
 * The attributes of a decision or shadow event in our own layout, without parsing its data, which is most of the cost
 * of verifying and which the next event's hash covers. Undefined for any other line.
 */
export function skim({ text, terminated }: TextLine): StoredEvent | undefined {
  const match = terminated && text.endsWith('}}') ? ATTRIBUTES.exec(text) : null;
  if (match === null) return undefined;
  const [head, type = '', source = '', sequence = '', prevhash, time = '', service = ''] = match;
  ANOTHER_PLACE.lastIndex = head.length;
  if (ANOTHER_PLACE.test(text)) return undefined;
  return { specversion: '1.0', type, source, id: sequence, sequence, prevhash, time, service, data: NO_DATA };
}
