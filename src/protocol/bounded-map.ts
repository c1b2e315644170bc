/** A map that forgets its least recently written key when full. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  constructor(
    private readonly capacity: number,
    private readonly onDrop?: () => void,
  ) {
    super();
  }

  override set(key: Key, value: Value): this {
    if (!this.delete(key) && this.size >= this.capacity) {
      // A tenth at a time: V8 rescans the deleted head of a map for each new iterator.
      let surplus = Math.ceil(this.capacity / 10);
      for (const oldest of this.keys()) {
        if (surplus-- === 0) break;
        this.delete(oldest);
        this.onDrop?.();
      }
    }
    return super.set(key, value);
  }
}
