import { createPublicKey, verify } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { openAudit, verifyEvents } from '../../src/audit/index.js';
import {
  bytesOf,
  eventsOf,
  expectValid,
  fileOf,
  keyPair,
  kindOf,
  kindsIn,
  linesOf,
  ofKind,
  scratch,
  segmentsOf,
  sha256,
  writeStream,
} from './logs.js';
import { decision, policy } from './records.mjs';

const KIB = 1024;
afterEach(() => void vi.useRealTimers());

describe('a stream', () => {
  it('has a decision in its file before the call returns', async () => {
    const audit = openAudit({ dir: scratch() });
    expect(audit.decision(decision())).toBeUndefined();
    expect(eventsOf(audit.dir).map(kindOf)).toEqual(['opened', 'checkpoint', 'decision']);
    expect(audit.stats()).toEqual({ events: 3, shipped: 0, lost: 0, backlogBytes: 0, backlogAgeSeconds: 0 });
    await audit.close();
  });

  it('is numbered, chained and signed as the format says, across segments', async () => {
    const { signingKey, publicPem } = keyPair();
    const { dir, source } = await writeStream(100, { signingKey, service: 'weather', maxSize: 256 * KIB });
    const lines = linesOf(dir);
    lines.forEach((line, index) => {
      const event = JSON.parse(line);
      const sequence = String(index + 1).padStart(20, '0');
      expect(event).toMatchObject({ source, id: sequence, sequence, service: 'weather' });
      expect(event.prevhash).toBe(index === 0 ? undefined : sha256(lines[index - 1]));
      if (!['checkpoint', 'closed'].includes(kindOf(event))) return;
      const message = Buffer.from(`sightline.v1\n${event.data.kind}\n${source}\n${sequence}\n${event.prevhash}`);
      expect(verify(null, message, createPublicKey(publicPem), Buffer.from(event.data.signature, 'base64'))).toBe(true);
      expect(publicPem).toContain(event.data.publicKey);
    });
    const heads = segmentsOf(dir).map((path) =>
      readFileSync(path, 'utf8')
        .split('\n', 2)
        .map((line) => kindOf(JSON.parse(line))),
    );
    expect(heads.length).toBeGreaterThan(2);
    expect(heads.slice(1)).toEqual(heads.slice(1).map(() => ['checkpoint', 'policy']));
    expect(kindOf(eventsOf(dir).at(-1))).toBe('closed');
    expectValid(eventsOf(dir));
  });

  it('and its keys can be read only by their owner', async () => {
    const { dir } = await writeStream(1, { dir: undefined });
    const keys = join(process.env.XDG_CONFIG_HOME, 'sightline');
    expect(dir).toBe(join(process.env.XDG_STATE_HOME, 'sightline'));
    expect(readdirSync(keys)).toEqual(['audit-digest.key', 'audit-signing.pem', 'audit-signing.pub.pem']);
    const paths = [dir, keys].flatMap((folder) => [folder, ...readdirSync(folder).map((name) => join(folder, name))]);
    expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
    const publicPem = readFileSync(join(keys, 'audit-signing.pub.pem'), 'utf8');
    expect(await verifyEvents({ dir }, { keys: [publicPem] })).toMatchObject({ ok: true, signerVerified: true });
  });

  it('is signed on a timer: soon after events, and now and then when idle', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
    const audit = openAudit({ dir: scratch() });
    const checkpoints = () => ofKind(eventsOf(audit.dir), 'checkpoint').length;
    audit.decision(decision());
    vi.advanceTimersByTime(11_000);
    expect(checkpoints()).toBe(2);
    vi.advanceTimersByTime(122_000);
    expect(checkpoints()).toBe(4);
    await audit.close();
  });

  it('goes on in a new segment when its folder is removed, and the gap shows', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const audit = openAudit({ dir: scratch() });
    rmSync(audit.dir, { recursive: true });
    vi.advanceTimersByTime(1000);
    audit.decision(decision());
    await audit.close();
    expect(ofKind(eventsOf(audit.dir), 'decision')).toHaveLength(1);
    expect((await verifyEvents({ dir: audit.dir })).failures).toMatchObject([{ kind: 'gap', lastSequence: 2 }]);
  });

  it('counts what comes after it is closed, and writes none of it', async () => {
    const audit = await writeStream(1);
    audit.decision(decision());
    await audit.close();
    expect(audit.stats()).toMatchObject({ events: 5, lost: 1 });
    expect(linesOf(audit.dir)).toHaveLength(5);
  });

  it('summarises a flood of refusals without losing count', async () => {
    const audit = openAudit({ dir: scratch() });
    for (let index = 0; index < 5000; index++) audit.refusal({ reason: 'authentication', detail: 'no token' });
    for (let index = 0; index < 500; index++) audit.refusal({ reason: 'limit', detail: `kind ${index}` });
    await audit.close();
    const refusals = ofKind(eventsOf(audit.dir), 'refusal');
    expect(refusals.length).toBeLessThan(200);
    expect(refusals.reduce((sum, { data }) => sum + data.count, 0)).toBe(5500);
    expectValid(refusals);
  });
});

describe('pruning', () => {
  it('keeps the folder within maxSize, and verifies with a note', async () => {
    const audit = openAudit({ dir: scratch(), maxSize: 128 * KIB });
    audit.policy(policy());
    let largest = 0;
    for (let index = 0; index < 600; index++) {
      audit.decision(decision());
      largest = Math.max(largest, bytesOf(audit.dir));
    }
    await audit.close();
    expect(largest).toBeLessThanOrEqual(128 * KIB);
    expect(largest).toBeGreaterThan(90 * KIB);
    expectValid(eventsOf(audit.dir));
    const result = await verifyEvents({ dir: audit.dir });
    expect(result).toMatchObject({ ok: true, notes: [{ kind: 'pruned', sequence: 1 }] });
    rmSync(segmentsOf(audit.dir)[0]);
    expect(kindsIn((await verifyEvents({ dir: audit.dir })).failures)).toEqual(['gap']);
  });

  it("never takes a running writer's open segment, and keeps its record when that is pruned in turn", async () => {
    const [dir, maxSize] = [scratch(), 128 * KIB];
    const quiet = openAudit({ dir, maxSize, service: 'quiet' });
    for (let index = 0; index < 30; index++) quiet.decision(decision());
    await writeStream(800, { dir, maxSize, service: 'busy' });
    quiet.decision(decision());
    const result = await verifyEvents({ dir }, { service: 'quiet' });
    expect(result).toMatchObject({ ok: true, streams: [{ source: quiet.source, lastSequence: quiet.stats().events }] });
    expect(kindsIn(result.notes)).toEqual(['pruned', 'unclean_end']);
    await quiet.close();
  });

  it('is shared among short-lived writers, and leaves files that it did not make', async () => {
    const [dir, maxSize] = [scratch(), 64 * KIB];
    writeFileSync(join(dir, 'notes.txt'), 'mine');
    for (let round = 0; round < 8; round++) {
      await Promise.all([1, 2, 3, 4].map(() => writeStream(2, { dir, maxSize })));
    }
    expect(bytesOf(dir)).toBeLessThan(1.25 * maxSize);
    expect(readdirSync(dir).filter((name) => !name.endsWith('.jsonl'))).toEqual(['notes.txt']);
    expect((await verifyEvents({ dir })).failures).toEqual([]);
  });

  it('leaves a log that verifies if it stops between two removals', async () => {
    const { dir } = await writeStream(60, { maxSize: 128 * KIB });
    const before = segmentsOf(dir).map((path) => ({ path, bytes: readFileSync(path) }));
    await writeStream(0, { dir, maxSize: 32 * KIB });
    const removed = before.filter(({ path }) => !segmentsOf(dir).includes(path));
    expect(removed.length).toBeGreaterThan(1);
    for (const { path, bytes } of removed.toReversed()) {
      writeFileSync(path, bytes);
      expect((await verifyEvents({ dir })).failures).toEqual([]);
    }
  });

  it('explains a stream in the saved heads that has gone whole', async () => {
    const [dir, maxSize] = [scratch(), 128 * KIB];
    const { source } = await writeStream(3, { dir, maxSize });
    const { heads } = await verifyEvents({ dir });
    await writeStream(140, { dir, maxSize });
    const result = await verifyEvents({ dir }, { heads });
    expect(result.failures).toEqual([]);
    expect(result.notes).toContainEqual(expect.objectContaining({ kind: 'pruned', source }));
  });
});

describe('settings', () => {
  const sasl = { mechanism: 'gssapi', username: 'a', password: 'b' };
  it.each([
    [{ capture: 'all' }, 'capture: must be one of'],
    [{ maxSize: '1GiB' }, 'maxSize: must be at least'],
    [{ strict: 'false' }, 'strict: must be true or false'],
    [{ digestKey: '' }, 'digestKey: must not be empty'],
    [{ dir: join(fileOf('text'), 'audit') }, 'dir: cannot write to'],
    [{ signingKey: join(scratch(), 'absent.pem') }, 'signingKey: cannot read'],
    [{ signingKey: fileOf(keyPair().publicPem) }, 'not an unencrypted Ed25519 private key'],
    [{ kafka: { brokers: [] } }, 'kafka.brokers: needs at least one'],
    [{ kafka: { brokers: ['kafka://127.0.0.1:9092'] } }, 'kafka.brokers[0]: must be HOST:PORT'],
    [{ kafka: { brokers: ['127.0.0.1:9092'], topic: 'a b' } }, 'kafka.topic'],
    [{ kafka: { brokers: ['127.0.0.1:9092'], sasl } }, 'kafka.sasl.mechanism'],
    [{ kafka: { brokers: ['127.0.0.1:9092'], ssl: { ca: fileOf('text') } } }, 'is not a PEM file'],
  ])('that cannot work are refused by name: %#', (options, message) => {
    const dir = scratch();
    const error = expect.objectContaining({ name: 'ConfigError', message: expect.stringContaining(message) });
    expect(() => openAudit({ dir, ...options })).toThrow(error);
    expect(readdirSync(dir)).toEqual([]);
  });
});
