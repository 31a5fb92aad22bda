import { deferred, onAbort } from '../../../waiting.js';

export interface Caller {
  signal: AbortSignal;
  say(line: string): void;
}

interface Shared<Value> {
  result: Promise<Value>;
  callers: Set<Caller>;
  stop: AbortController;
}

/** Does work once for all who want it at the same time. It goes on until the last of them gives up. */
export class SharedWork<Value> {
  readonly #running = new Map<string, Shared<Value>>();

  async join(key: string, { signal, say }: Caller, work: (all: Caller) => Promise<Value>): Promise<Value> {
    signal.throwIfAborted();
    const caller = { signal, say };
    const shared = this.#running.get(key) ?? begin(caller, work);
    this.#running.set(key, shared);
    shared.callers.add(caller);
    const gaveUp = deferred<never>();
    try {
      return await Promise.race([shared.result, gaveUp.promise]).finally(
        onAbort(signal, () => gaveUp.reject(signal.reason)),
      );
    } finally {
      shared.callers.delete(caller);
      if (shared.callers.size === 0) {
        this.#running.delete(key);
        shared.stop.abort();
      }
    }
  }
}

function begin<Value>(first: Caller, work: (all: Caller) => Promise<Value>): Shared<Value> {
  const [callers, stop] = [new Set([first]), new AbortController()];
  const say = (line: string): void => callers.forEach((caller) => caller.say(line));
  return { result: work({ signal: stop.signal, say }), callers, stop };
}
