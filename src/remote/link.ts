import { LONGEST_TIMER_MS } from '../protocol/clock.js';
import { InterceptorFailure, type FailureCause } from '../protocol/errors.js';
import type { Logger } from '../protocol/logger.js';
import { failureOf, type Channel } from './channel.js';
import { listInterceptors, type Listing } from './descriptors.js';
import { metaFor, shakeHands } from './handshake.js';

export interface Dialer {
  open(onLost: (reason: string) => void, signal: AbortSignal): Promise<Channel> | Channel;
  /** `command` and `endpoint` channels need our handshake; an endpoint's can be tried again after a loss. */
  kind: 'command' | 'endpoint' | 'transport';
}

export interface LinkOptions {
  label: string;
  logger: Logger;
  /** A discovery gets at least this long. */
  timeoutMs: number;
  /** After each attempt, with what it found if it succeeded. */
  onDiscovery(listing: Listing | undefined): void;
}

const RETRY_MS = [0, 250, 500, 1000, 2000, 4000];
/** A connection that lasts this long resets the backoff. */
const STABLE_MS = 10_000;
const DISCOVERY_MS = { endpoint: 5000, transport: 5000, command: 10_000 };
const LONGEST_START_MS = 160_000;
const LIVENESS_MS = 5000;

/** Keeps a connection to one server: dials, discovers, and does both again with backoff when it is lost. */
export class Link {
  discovery: Promise<void> | undefined;
  failure: { cause: FailureCause; reason: string } | undefined;
  private channel: Channel | undefined;
  private downReason = 'not connected';
  private attempt: AbortController | undefined;
  private retry: NodeJS.Timeout | undefined;
  private setbacks = 0;
  private connectedAt = 0;
  private deadlineMs: number;
  private checking = false;
  private closed = false;
  /** Replaced channels that are finishing their calls, each with the way to cut it short. */
  private readonly closing = new Map<Promise<void>, () => void>();

  constructor(
    private readonly dialer: Dialer,
    private readonly options: LinkOptions,
  ) {
    this.deadlineMs = Math.max(DISCOVERY_MS[dialer.kind], options.timeoutMs);
    this.discover();
  }

  /** The channel to call on, after any discovery in progress. */
  async ready(signal: AbortSignal): Promise<Channel> {
    if (this.discovery) await untilAborted(this.discovery, signal);
    if (!this.channel) throw new InterceptorFailure(this.failure?.cause ?? 'unreachable', this.downReason);
    return this.channel;
  }

  /** Starts the next attempt now, if one is due later. */
  hurry(): void {
    if (this.retry) this.discover();
  }

  /** Replaces a server that has stopped answering altogether, and shakes hands again with one that refuses everything. */
  checkAlive(): void {
    const { channel } = this;
    if (!channel || this.checking) return;
    this.checking = true;
    void channel
      .request(
        'interceptors/list',
        { _meta: metaFor(channel) },
        { signal: AbortSignal.timeout(Math.max(LIVENESS_MS, this.options.timeoutMs)) },
      )
      .then(
        (answer) => {
          // Another server may now stand at the address, and want a session that we never opened.
          if ('rejection' in answer && this.dialer.kind !== 'command')
            this.lose(channel, failureOf('interceptors/list', answer.rejection).message);
        },
        () => this.lose(channel, 'it stopped answering'),
      )
      .finally(() => (this.checking = false));
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.retry);
    this.retry = undefined;
    this.attempt?.abort();
    await this.discovery;
    this.downReason = 'the source is closed';
    this.replace(undefined);
    for (const giveUp of this.closing.values()) giveUp();
    await Promise.all(this.closing.keys());
  }

  private discover(): void {
    clearTimeout(this.retry);
    this.retry = undefined;
    this.discovery = this.connect().then((listing) => {
      this.discovery = undefined;
      if (this.closed) return;
      if (!listing) this.tryAgain();
      this.options.onDiscovery(listing);
    });
  }

  private async connect(): Promise<Listing | undefined> {
    const attempt = (this.attempt = new AbortController());
    const { signal } = attempt;
    const overdue = new InterceptorFailure('timeout', `no answer within ${this.deadlineMs} ms`);
    const timer = setTimeout(() => attempt.abort(overdue), Math.min(this.deadlineMs, LONGEST_TIMER_MS));
    let channel: Channel | undefined;
    try {
      channel = await this.open((reason) => this.lose(channel, reason), signal);
      if (this.dialer.kind !== 'transport') await shakeHands(channel, signal);
      const listing = await listInterceptors(channel, signal);
      this.replace(channel);
      this.connectedAt = performance.now();
      this.failure = undefined;
      return listing;
    } catch (error) {
      this.retire(channel);
      this.fail(signal.reason === overdue ? overdue : error);
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  /** An application's transport may ignore the signal, and must not hold up the next attempt. */
  private async open(onLost: (reason: string) => void, signal: AbortSignal): Promise<Channel> {
    const opening = Promise.resolve(this.dialer.open(onLost, signal));
    try {
      await untilAborted(opening, signal);
    } catch (error) {
      opening.then(
        (late) => this.retire(late),
        () => {},
      );
      throw error;
    }
    return opening;
  }

  private fail(error: unknown): void {
    if (this.closed) return;
    const { cause, message: reason } =
      error instanceof InterceptorFailure ? error : new InterceptorFailure('unreachable', 'could not connect');
    const level = reason === this.failure?.reason ? 'debug' : 'warn';
    this.options.logger[level]({ source: this.options.label, cause, reason }, 'cannot reach an interceptor source');
    this.failure = { cause, reason };
    this.downReason = reason;
    // A command that is slow to load would otherwise be killed at the same point for ever.
    if (cause === 'timeout' && this.dialer.kind === 'command' && this.deadlineMs < LONGEST_START_MS)
      this.deadlineMs *= 2;
  }

  private lose(channel: Channel | undefined, reason: string): void {
    if (!channel || channel !== this.channel || this.closed || this.discovery || this.retry) return;
    this.options.logger.warn({ source: this.options.label, reason }, 'lost an interceptor source');
    this.downReason = reason;
    // One broken connection says little about an endpoint, so calls keep trying it in the meantime.
    if (this.dialer.kind !== 'endpoint') this.replace(undefined);
    if (performance.now() - this.connectedAt > STABLE_MS) this.setbacks = 0;
    this.tryAgain();
  }

  private tryAgain(): void {
    if (this.failure) this.setbacks ||= 1;
    const delay = RETRY_MS[Math.min(this.setbacks++, RETRY_MS.length - 1)];
    if (delay === 0) this.discover();
    else this.retry = setTimeout(() => this.discover(), delay).unref();
  }

  private replace(channel: Channel | undefined): void {
    const old = this.channel;
    this.channel = channel;
    this.retire(old);
  }

  private retire(channel: Channel | undefined): void {
    if (!channel) return;
    let giveUp = (): void => {};
    const closed: Promise<void> = channel
      .close(new Promise((resolve) => (giveUp = resolve)))
      .catch(() => {})
      .then(() => void this.closing.delete(closed));
    this.closing.set(closed, giveUp);
  }
}

/** Waits for `event` to settle either way. */
function untilAborted(event: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort, { once: true });
    const settled = (): void => {
      signal.removeEventListener('abort', abort);
      resolve();
    };
    event.then(settled, settled);
  });
}
