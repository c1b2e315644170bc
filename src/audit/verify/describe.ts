import { plural } from '../../protocol/plural.js';
import { printable } from '../printable.js';
import type { Observation, StreamSummary, Verification } from './report.js';

function describeStream(stream: StreamSummary): string {
  const { source, service, firstSequence, lastSequence, signedSequence, unsigned, keyId, closed } = stream;
  const signed = signedSequence === null ? 'not signed' : `signed to ${signedSequence} by key ${keyId}`;
  const facts = `events ${firstSequence}-${lastSequence}, ${signed}, ${unsigned} after that${closed ? ', closed' : ''}`;
  return `${source} (${service}): ${facts}`;
}

function describeList(label: string, listed: readonly Observation[], counts: Record<string, number>): string[] {
  const lines = listed.map(({ kind, source, sequence, lastSequence = sequence, where, message }) => {
    const position = lastSequence === sequence ? `event ${sequence}` : `events ${sequence}-${lastSequence}`;
    const place = [source && `${source} ${position}`, where && `at ${where}`].filter(Boolean).join(' ');
    return `${label} ${kind.replaceAll('_', ' ')}: ${place && `${place}: `}${message}`;
  });
  const more = total(counts) - listed.length;
  return more > 0 ? [...lines, `${label} and ${more} more`] : lines;
}

function total(counts: Record<string, number>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

function verdictOf({ ok, signerVerified, events, streams, failureCounts }: Verification): string {
  const scope = `${plural(events, 'event')} in ${plural(streams.length, 'stream')}`;
  if (!ok) return `FAILED: ${plural(total(failureCounts), 'failure')}; ${scope}`;
  if (!signerVerified) return `OK: ${scope}; consistent, signer unverified (pass --key to check who signed)`;
  const unsigned = streams.reduce((sum, stream) => sum + stream.unsigned, 0);
  return `OK: ${scope}; signed by a trusted key${unsigned > 0 ? `, except ${plural(unsigned, 'event')} at open ends` : ''}`;
}

/** For a terminal. The verdict is the last line. */
export function describeVerification(result: Verification): string {
  const lines = [
    ...result.streams.map(describeStream),
    ...describeList('note', result.notes, result.noteCounts),
    ...describeList('FAIL', result.failures, result.failureCounts),
    verdictOf(result),
  ];
  return `${lines.map(printable).join('\n')}\n`;
}
