import { sign } from 'node:crypto';
import { readFileSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { readEvents, verifyEvents } from '../../src/audit/index.js';
import { collect, fileOf, keyPair, kindsIn, linesOf, segmentsOf, sha256, writeStream } from './logs.js';

const trusted = keyPair();
const keys = [trusted.publicPem];
let lines, source;

beforeAll(async () => {
  const audit = await writeStream(6, { signingKey: trusted.signingKey });
  [lines, source] = [linesOf(audit.dir), audit.source];
});

const verify = (content, options = {}) => verifyEvents({ file: fileOf(content) }, options);
const edit = (line) => line.replace('"success"', '"timeout"');

/** What someone who can write the log can do: number and chain it again, and sign it if they have a key. */
function rechain(texts, privateKey = undefined, signer = {}) {
  const chained = [];
  for (const text of texts) {
    const sequence = String(chained.length + 1).padStart(20, '0');
    const prevhash = chained.length > 0 ? sha256(chained.at(-1)) : undefined;
    const event = { ...JSON.parse(text), id: sequence, sequence, prevhash };
    if (privateKey && event.data.signature) {
      const message = Buffer.from(`sightline.v1\n${event.data.kind}\n${event.source}\n${sequence}\n${prevhash}`);
      Object.assign(event.data, signer, { signature: sign(null, message, privateKey).toString('base64') });
    }
    chained.push(JSON.stringify(event));
  }
  return chained;
}

describe('verification fails, by position, on', () => {
  it('an edit', async () => {
    const { ok, failures } = await verify(lines.with(4, edit(lines[4])));
    expect({ ok, failures }).toMatchObject({ ok: false, failures: [{ kind: 'edited', source, sequence: 5 }] });
  });

  it.each([
    [0, 1],
    [4, 2],
  ])('a removal at index %i', async (index, count) => {
    const { failures } = await verify(lines.toSpliced(index, count));
    expect(failures).toMatchObject([{ kind: 'gap', source, sequence: index + 1, lastSequence: index + count }]);
  });

  it('two events that changed places', async () => {
    const { failures } = await verify(lines.with(4, lines[5]).with(5, lines[4]));
    expect(failures).toMatchObject([{ kind: 'out_of_order', sequence: 5 }]);
  });

  it('a repeat with other bytes', async () => {
    const { failures, notes } = await verify([...lines, edit(lines[4])]);
    expect({ failures, notes }).toMatchObject({ failures: [{ kind: 'edited', sequence: 5 }], notes: [] });
  });

  it('a line that is no event', async () => {
    const { failures } = await verify(lines.toSpliced(2, 0, '<<<<<<< HEAD'));
    expect(failures).toMatchObject([{ kind: 'unreadable', where: expect.stringMatching(/export\.jsonl:3$/) }]);
  });

  it('an event after the close', async () => {
    expect((await verify(rechain([...lines, lines[4]]))).failures).toMatchObject([{ kind: 'edited', sequence: 11 }]);
  });

  it('a chain that was made again without the key', async () => {
    const { failures } = await verify(rechain(lines.toSpliced(4, 1)));
    expect(failures).toMatchObject([{ kind: 'bad_signature', sequence: 9 }]);
  });

  it('a log signed again with another key, given the right key or saved heads', async () => {
    const other = keyPair();
    const { keyId, publicKey } = JSON.parse(
      linesOf((await writeStream(0, { signingKey: other.signingKey })).dir)[1],
    ).data;
    const forged = rechain(lines.with(4, edit(lines[4])), other.privateKey, { keyId, publicKey });
    expect(await verify(forged)).toMatchObject({ ok: true, signerVerified: false });
    expect(kindsIn((await verify(forged, { keys })).failures)).toEqual(['bad_signature']);
    expect((await verify(forged, { keys: [...keys, other.publicPem] })).ok).toBe(true);
    const { heads } = await verify(lines);
    expect(kindsIn((await verify(forged, { heads })).failures)).toEqual(['bad_signature', 'edited']);
  });

  it('a stream stripped of its signatures, given a key', async () => {
    const stripped = rechain(lines.filter((line) => !line.includes('"signature"')));
    expect(kindsIn((await verify(stripped, { keys })).failures)).toEqual(['bad_signature']);
  });

  it('a cut tail and a removed stream, given saved heads', async () => {
    const other = await writeStream(1);
    const { heads } = await verify([...lines, ...linesOf(other.dir)]);
    expect((await verify(lines.slice(0, 6))).ok).toBe(true);
    expect((await verify(lines.slice(0, 6), { heads })).failures).toMatchObject([
      { kind: 'cut_tail', source, sequence: 7, lastSequence: 10 },
      { kind: 'removed_stream', source: other.source },
    ]);
  });

  it('a removal under a record of pruning that nobody signed, or that is not of the start', async () => {
    const other = linesOf((await writeStream(0, { signingKey: trusted.signingKey })).dir);
    const data = { kind: 'pruned', source, sequence: JSON.parse(lines[3]).sequence, hash: sha256(lines[3]) };
    const record = JSON.stringify({ ...JSON.parse(other[0]), data });
    const signed = rechain(other.toSpliced(3, 0, record), trusted.privateKey);
    const unsigned = rechain(other.with(3, record));
    expect(await verify([...lines.slice(4), ...signed], { keys })).toMatchObject({
      ok: true,
      notes: [{ kind: 'pruned' }],
    });
    expect(kindsIn((await verify([...lines.slice(4), ...unsigned], { keys })).failures)).toEqual(['gap']);
    expect(kindsIn((await verify([...lines.toSpliced(3, 1), ...signed], { keys })).failures)).toEqual(['gap']);
  });

  it.each(['sequence', 's\\u0065quence'])('an unsigned event that also claims an earlier %s', async (name) => {
    const twoFaced = lines[5].replace(',"data":', `,"${name}":"${JSON.parse(lines[3]).sequence}","data":`);
    expect((await verify([...lines.slice(0, 5), twoFaced])).failures).toMatchObject([{ kind: 'edited', sequence: 4 }]);
  });

  it("an edit to one service's stream, behind a first event that names another service", async () => {
    const honest = linesOf((await writeStream(1, { signingKey: trusted.signingKey })).dir);
    const disguised = lines.with(0, lines[0].replace('"service":"sightline"', '"service":"other"'));
    const { failures } = await verify([...honest, ...disguised.with(4, edit(lines[4]))], {
      keys,
      service: 'sightline',
    });
    expect(failures).toContainEqual(expect.objectContaining({ kind: 'edited', source, sequence: 5 }));
  });

  it("another service's event that also claims this service", async () => {
    const other = linesOf((await writeStream(1, { service: 'other' })).dir).slice(0, 4);
    const twoFaced = other.with(3, other[3].replace(',"data":', ',"service":"sightline","data":'));
    const { failures } = await verify([...lines, ...twoFaced], { service: 'sightline' });
    expect(failures).toMatchObject([{ kind: 'edited', sequence: 4 }]);
  });

  it('nothing to verify', async () => {
    expect(kindsIn((await verify('{')).failures)).toEqual(['empty']);
    expect(kindsIn((await verify(`${lines.join('\n')}\n{`, { service: 'misspelt' })).failures)).toEqual(['empty']);
    expect(kindsIn((await verify('')).failures)).toEqual(['empty']);
    expect(kindsIn((await verify(lines, { service: 'misspelt' })).failures)).toEqual(['empty']);
  });

  it('any one changed byte before the last event', async () => {
    const bytes = Buffer.from(`${lines.join('\n')}\n`);
    const position = fc.nat(bytes.length - lines.at(-1).length - 3).filter((at) => bytes[at] !== 0x0a);
    const property = fc.asyncProperty(position, fc.integer({ min: 1, max: 255 }), async (at, mask) => {
      expect((await verify(Buffer.from(bytes.with(at, bytes[at] ^ mask)), { keys })).ok).toBe(false);
    });
    await fc.assert(property, { seed: 5, numRuns: 300 });
  });
});

describe('verification passes, with a note, on', () => {
  it('duplicates and an unclean end', async () => {
    const result = await verify([...lines.slice(0, 7), ...lines.slice(3, 9)], { keys });
    expect(result).toMatchObject({
      ok: true,
      streams: [{ events: 9, signedSequence: 2, unsigned: 7, closed: false }],
      notes: [
        { kind: 'duplicate', sequence: 4, lastSequence: 7 },
        { kind: 'unclean_end', sequence: 9 },
      ],
    });
  });

  it('duplicates of events that are too old to remember, but not on a changed one', async () => {
    const tick = JSON.stringify({ ...JSON.parse(lines[0]), type: 'sightline.later.v1', data: {} });
    const long = rechain([...lines.slice(0, 9), ...Array(42_000).fill(tick)]);
    const result = await verify([...long, ...lines.slice(2, 5), edit(lines[7])]);
    expect(result.failures).toMatchObject([{ kind: 'edited', sequence: 8 }]);
    expect(result.notes[0]).toMatchObject({ kind: 'duplicate', message: '3 duplicates with the same bytes' });
  });

  it('a log cut at any byte, and reading gives every whole event', async () => {
    const { dir } = await writeStream(1, { signingKey: trusted.signingKey, service: 'væ😀r' });
    const [segment] = segmentsOf(dir);
    const bytes = readFileSync(segment);
    for (let length = bytes.length; length > 0; length--) {
      truncateSync(segment, length);
      const whole = bytes.subarray(0, length + 1).filter((byte) => byte === 0x0a).length;
      const [result, events] = await Promise.all([verifyEvents({ dir }, { keys }), collect(readEvents({ dir }))]);
      const failures = whole > 0 ? [] : ['empty'];
      expect([length, kindsIn(result.failures), result.events, events.length]).toEqual([
        length,
        failures,
        whole,
        whole,
      ]);
    }
  }, 120_000);

  it('the zeros that a power cut can leave', async () => {
    const result = await verify(`${lines.slice(0, 5).join('\n')}\n${lines[5].slice(0, 9)}${'\0'.repeat(4096)}`);
    expect([result.ok, kindsIn(result.notes)]).toEqual([true, ['torn_line', 'unclean_end']]);
  });
});

it('reports every gap of a heavily filtered export, and lists a bounded number', async () => {
  const long = rechain([lines[0], ...Array(5000).fill(lines[4])]);
  const result = await verify(long.filter((_, index) => index % 2 === 0));
  expect([result.failureCounts, result.failures.length]).toEqual([{ gap: 2500 }, 1000]);
});
