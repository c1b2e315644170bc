// Faults are injected below the log, at the system calls. test/stack has a write that the kernel itself refuses.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { openAudit, verifyEvents } from '../../src/audit/index.js';
import { createChain } from '../../src/index.js';
import {
  bytesOf,
  eventsOf,
  expectValid,
  kindsIn,
  ofKind,
  recordingLogger,
  scratch,
  segmentsOf,
  writeStream,
} from './logs.js';
import { decision } from './records.mjs';

const disk = vi.hoisted(() => ({ room: Infinity, canTruncate: true, failingSyncs: 0, syncs: 0, held: undefined }));

vi.mock('node:fs', async (original) => {
  const fs = await original();
  const failure = (code) => Object.assign(new Error(code), { code });
  return {
    ...fs,
    writeSync(fd, data, offset, length, position) {
      if (typeof data === 'string') return fs.writeSync(fd, data, offset);
      if (disk.room === 0) throw failure('ENOSPC');
      const written = fs.writeSync(fd, data, offset, Math.min(length, disk.room), position);
      disk.room -= written;
      return written;
    },
    ftruncateSync(fd, size) {
      if (!disk.canTruncate) throw failure('EIO');
      fs.ftruncateSync(fd, size);
    },
    async fdatasync(fd, done) {
      disk.syncs++;
      await disk.held;
      if (disk.failingSyncs-- > 0) done(failure('EIO'));
      else fs.fdatasync(fd, done);
    },
  };
});

afterEach(() => {
  vi.useRealTimers();
  Object.assign(disk, { room: Infinity, canTruncate: true, failingSyncs: 0, syncs: 0, held: undefined });
});

const call = { event: 'tools/call', phase: 'request', payload: { name: 'echo' } };

describe('a full disk', () => {
  it('takes a whole group of events out of the chain, and counts them', async () => {
    const audit = openAudit({ dir: scratch() });
    const writeGroup = (count) => audit.together(() => Array.from({ length: count }, () => audit.decision(decision())));
    writeGroup(200);
    expect(ofKind(eventsOf(audit.dir), 'decision')).toHaveLength(200);
    disk.room = 2500;
    writeGroup(5);
    disk.room = Infinity;
    writeGroup(3);
    await audit.close();
    const events = eventsOf(audit.dir);
    expect(ofKind(events, 'loss')).toMatchObject([{ data: { count: 5, cause: 'ENOSPC' } }]);
    expect(ofKind(events, 'decision')).toHaveLength(203);
    expect(kindsIn((await verifyEvents({ dir: audit.dir })).failures)).toEqual(['loss']);
  });
  it.each([true, false])('lets traffic go on, then records the loss (can truncate: %s)', async (canTruncate) => {
    const logger = recordingLogger();
    const audit = openAudit({ dir: scratch(), logger });
    const chain = createChain({ entries: [], audit });
    await chain.execute(call);
    Object.assign(disk, { room: 100, canTruncate });
    for (let index = 0; index < 7; index++) expect((await chain.execute(call)).status).toBe('success');
    expect(audit.stats().lost).toBe(7);
    expect(logger.lines.filter(({ level }) => level === 'error')).toMatchObject([{ cause: 'ENOSPC' }]);
    disk.room = Infinity;
    await chain.execute(call);
    await chain.close();
    const events = eventsOf(audit.dir);
    expectValid(events);
    expect(ofKind(events, 'loss')).toMatchObject([{ data: { count: 7, cause: 'ENOSPC' } }]);
    expect(ofKind(events, 'decision')).toHaveLength(2);
    const result = await verifyEvents({ dir: audit.dir });
    expect(kindsIn(result.failures)).toEqual(['loss']);
    expect(kindsIn(result.notes)).toEqual(canTruncate ? [] : ['torn_line']);
  });

  it('refuses what a strict log cannot record, until there is room', async () => {
    const audit = openAudit({ dir: scratch(), strict: true });
    const chain = createChain({ entries: [], audit });
    disk.room = 0;
    const refused = await chain.execute(call);
    expect(refused.status).not.toBe('success');
    expect(refused.finalPayload).toBeUndefined();
    disk.room = Infinity;
    expect((await chain.execute(call)).status).toBe('success');
    await chain.close();
    expect(ofKind(eventsOf(audit.dir), 'decision')).toHaveLength(1);
  });

  it('at start-up or in a segment head leaves a whole stream', async () => {
    for (let room = 0; room < 6000; room += 293) {
      disk.room = room;
      const audit = openAudit({ dir: scratch(), maxSize: 16 * 1024 });
      for (let index = 0; index < 8; index++) audit.decision(decision());
      disk.room = Infinity;
      await audit.close();
      const events = eventsOf(audit.dir);
      expect(ofKind(events, 'decision').length + ofKind(events, 'loss')[0].data.count).toBe(8);
      expect(kindsIn((await verifyEvents({ dir: audit.dir })).failures)).toEqual(['loss']);
    }
  });

  it('has its loss recorded even if no event follows', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const audit = openAudit({ dir: scratch() });
    disk.room = 0;
    audit.decision(decision());
    disk.room = Infinity;
    vi.advanceTimersByTime(1000);
    expect(ofKind(eventsOf(audit.dir), 'loss')).toHaveLength(1);
    await audit.close();
  });
});

describe('syncing', () => {
  it('happens within a second of a write', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const audit = openAudit({ dir: scratch() });
    audit.decision(decision());
    vi.advanceTimersByTime(999);
    await vi.waitUntil(() => disk.syncs === 1, { timeout: 10_000 });
    await audit.close();
  });

  it('is shared by strict decisions, and a sync under way does not answer for a later one', async () => {
    const audit = openAudit({ dir: scratch(), strict: true });
    let release;
    disk.held = new Promise((resolve) => (release = resolve));
    const syncsWhenDone = () => audit.decision(decision()).then(() => disk.syncs);
    const first = Array.from({ length: 50 }, syncsWhenDone);
    await vi.waitUntil(() => disk.syncs === 1, { timeout: 10_000 });
    const later = syncsWhenDone();
    release();
    expect(new Set(await Promise.all(first))).toEqual(new Set([1]));
    expect(await later).toBe(2);
    await audit.close();
  });

  it('that fails refuses a strict decision, and the log says so', async () => {
    const audit = openAudit({ dir: scratch(), strict: true });
    await audit.decision(decision());
    disk.failingSyncs = 1;
    await expect(audit.decision(decision())).rejects.toThrow('EIO');
    await audit.close();
    const events = eventsOf(audit.dir);
    const [, failed, correction] = ofKind(events, 'decision').map(({ data }) => data);
    expect(correction).toMatchObject({ operation: failed.operation, status: 'audit_failed', refusedBy: 'audit' });
    expect(ofKind(events, 'loss')).toMatchObject([{ data: { count: 1, cause: 'EIO' } }]);
  });
});

describe('a backlog at maxSize', () => {
  const maxSize = 64 * 1024;

  /** A broker that is down: it hangs up on everyone. */
  async function deadBroker() {
    const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    return { brokers: [`127.0.0.1:${server.address().port}`] };
  }

  it('counts as a full disk, and is pruned by nobody', async () => {
    const audit = await writeStream(200, { maxSize, kafka: await deadBroker() });
    const { lost, shipped, backlogBytes } = audit.stats();
    expect(ofKind(eventsOf(audit.dir), 'decision').length + lost).toBe(200);
    expect(ofKind(eventsOf(audit.dir), 'loss')).toMatchObject([{ data: { count: lost, cause: 'backlog' } }]);
    expect({ shipped, backlogBytes }).toEqual({ shipped: 0, backlogBytes: bytesOf(audit.dir) });
    expect(backlogBytes).toBeLessThan(maxSize + 4096);
    const unshipped = segmentsOf(audit.dir);
    await writeStream(200, { dir: audit.dir, maxSize });
    expect(segmentsOf(audit.dir)).toEqual(expect.arrayContaining(unshipped));
  });

  it('that an earlier process left makes a strict log refuse', async () => {
    const kafka = await deadBroker();
    const { dir } = await writeStream(200, { maxSize, kafka });
    const audit = openAudit({ dir, maxSize, kafka, strict: true });
    await expect(audit.decision(decision())).rejects.toThrow('could not be recorded');
    await audit.close();
  });
});
