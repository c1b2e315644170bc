/**
 * Keeps one side's notifications ahead of what followed them, while their chains run. A progress notification holds
 * back only its own call's messages; any other could belong to any call in flight, and so holds back those.
 */
export class NotificationOrder {
  /** By progress token; under `undefined`, the last of the other notifications. */
  private readonly tails = new Map<unknown, Promise<unknown>>();
  private lastOtherAt = 0;
  waiting = 0;

  /** What a call's progress or result must wait for. A notification from before the call was forwarded is not its own. */
  aheadOfCall(progressToken: unknown, forwardedAt = 0): Promise<unknown> | undefined {
    if (this.waiting === 0) return undefined;
    const own = progressToken === undefined ? undefined : this.tails.get(progressToken);
    const others = this.lastOtherAt >= forwardedAt ? this.tails.get(undefined) : undefined;
    return Promise.all([own, others] as Promise<unknown>[]);
  }

  aheadOfAll(): Promise<unknown> | undefined {
    return this.waiting === 0 ? undefined : Promise.all(this.tails.values());
  }

  /** `sent` must settle after everything that was ahead of it, and never reject. */
  hold(progressToken: unknown, sent: Promise<unknown>): void {
    this.waiting += 1;
    if (progressToken === undefined) this.lastOtherAt = performance.now();
    this.tails.set(progressToken, sent);
    void sent.then(() => {
      this.waiting -= 1;
      if (this.tails.get(progressToken) === sent) this.tails.delete(progressToken);
    });
  }
}
