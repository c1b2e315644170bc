import { OTHER } from './catalogue.js';

/** The values that one metric label may take: those given, and then the first `limit` others to be seen. */
export class LabelSet {
  readonly #values: Set<string>;
  readonly #given: number;

  constructor(
    private readonly limit: number,
    given: Iterable<string> = [],
  ) {
    this.#values = new Set(given);
    this.#given = this.#values.size;
  }

  /** Values from failed calls may fill only half of the set, so that made-up names cannot crowd out real ones. */
  label(value: string, failed = false): string {
    if (this.#values.has(value)) return value;
    if (this.#values.size - this.#given >= (failed ? this.limit / 2 : this.limit)) return OTHER;
    this.#values.add(value);
    return value;
  }
}
