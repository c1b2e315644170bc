export interface CommandUpstream {
  command: string;
  args: readonly string[];
  /** The child's whole environment. */
  env: Readonly<Record<string, string | undefined>>;
  cwd?: string;
}

export interface UrlUpstream {
  url: string;
  headers: Readonly<Record<string, string>>;
}

export type Upstream = CommandUpstream | UrlUpstream;

/** A running proxy. */
export interface Proxy {
  /** Settles when the proxy has nothing more to do. */
  readonly ended: Promise<void>;
  /** How the upstream failed, if that is why it ended. */
  failure(): string | undefined;
  /** Takes no new calls, gives those in flight `graceMs`, and fails the rest. */
  drain(graceMs: number): Promise<void>;
  /** Ends every connection and child. */
  close(): Promise<void>;
}
