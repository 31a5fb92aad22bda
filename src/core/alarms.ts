import { Heap } from './heap.js';

interface Alarm<Key> {
  readonly key: Key;
  readonly atNs: bigint;
}

/** Replaced alarms that may wait in the heap, beyond one for each that is set. */
const MAX_STALE = 1000;

/** At most one time for each key. */
export class Alarms<Key> {
  readonly #alarms = new Map<Key, Alarm<Key>>();
  #heap = this.#heapOfAll();

  get firstNs(): bigint | undefined {
    return this.#first()?.atNs;
  }

  set(key: Key, atNs: bigint | undefined): void {
    if (atNs === undefined) return void this.#alarms.delete(key);
    if (this.#alarms.get(key)?.atNs === atNs) return;
    const alarm = { key, atNs };
    this.#alarms.set(key, alarm);
    this.#heap.push(alarm);
    if (this.#heap.size > 2 * this.#alarms.size + MAX_STALE) this.#heap = this.#heapOfAll();
  }

  /** Clears those that are due, or all if no time is given, and gives their keys. */
  takeDue(nowNs: bigint | undefined): Key[] {
    const due: Key[] = [];
    for (let first; (first = this.#first()) && first.atNs <= (nowNs ?? first.atNs);) {
      this.#alarms.delete(first.key);
      due.push(first.key);
    }
    return due;
  }

  #first(): Alarm<Key> | undefined {
    for (let first; (first = this.#heap.peek()); this.#heap.pop()) {
      if (this.#alarms.get(first.key) === first) return first;
    }
    return undefined;
  }

  #heapOfAll(): Heap<Alarm<Key>> {
    const heap = new Heap<Alarm<Key>>(({ atNs }) => atNs);
    for (const alarm of this.#alarms.values()) heap.push(alarm);
    return heap;
  }
}
