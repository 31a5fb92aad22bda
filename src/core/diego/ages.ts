import { locks } from '../reps/locks.js';
import type { State } from '../state/state.js';

/**
 * How long each lock has gone without a renewal. That is counted in the ticks of one server while it serves, and not
 * read off a clock. So a lock has its whole TTL again after a failover, and a frozen server holds its pause against none.
 */
export class LockAges {
  readonly #agesMs = new Map<string, number>();

  renew(key: string): void {
    this.#agesMs.delete(key);
  }

  /** Gives the keys whose time is up. */
  tick(state: State, elapsedMs: number): string[] {
    for (const key of this.#agesMs.keys()) if (!locks.get(state, key)) this.#agesMs.delete(key);
    const due: string[] = [];
    for (const [key, { ttlSeconds }] of locks.all(state)) {
      // The first tick counts for nothing, since the renewal may have come just before it.
      const ageMs = (this.#agesMs.get(key) ?? -elapsedMs) + elapsedMs;
      this.#agesMs.set(key, ageMs);
      if (ageMs >= ttlSeconds * 1000) due.push(key);
    }
    return due;
  }
}
