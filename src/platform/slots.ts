/** Lets so many pieces of work run at once. The others wait in order. */
export class Slots {
  readonly #waiting = new Set<() => void>();
  #used = 0;

  constructor(private readonly count: number) {}

  get idle(): boolean {
    return this.#used === 0;
  }

  async use<Value>(work: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    signal?.throwIfAborted();
    if (this.#used < this.count) this.#used++;
    else await this.#wait(signal);
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#used--;
    }
  }

  #wait(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const enter = (): void => {
        this.#waiting.delete(enter);
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      const leave = (): void => {
        this.#waiting.delete(enter);
        reject(signal?.reason);
      };
      this.#waiting.add(enter);
      signal?.addEventListener('abort', leave, { once: true });
    });
  }
}

/** Runs one piece of work at a time for each key, and keeps nothing for a key that is idle. */
export class KeyedLocks {
  readonly #locks = new Map<string, Slots>();

  async hold<Value>(key: string, signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    const lock = this.#locks.get(key) ?? new Slots(1);
    this.#locks.set(key, lock);
    try {
      return await lock.use(work, signal);
    } finally {
      if (lock.idle && this.#locks.get(key) === lock) this.#locks.delete(key);
    }
  }
}
