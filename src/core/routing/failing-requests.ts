// The services of apps that answer nearly every request with an error, whatever their checks say.
import type { TrafficCounts } from '../../api/routing/traffic.js';
import { Table } from '../state/table.js';

const FAILING_SHARE = 0.9;
/** Fewer or briefer failures are a hiccup, or one bad client. */
const LEAST_ERRORS = 10;
const LEAST_MS = 15_000;
/** Without requests, nothing shows that it still fails. */
const SILENCE_MS = 60_000;

/** By process guid. */
export const failingRequests = new Table<true>('failing-requests', 'volatile');

interface Streak {
  readonly firstMs: number;
  readonly lastMs: number;
  readonly errors: number;
  readonly requests: number;
}

/** For each LRP, the routers' reports since its requests last went well. */
export class ErrorStreaks {
  readonly #streaks = new Map<string, Streak>();

  record({ guid, errors, latencies }: TrafficCounts, nowMs: number): void {
    const requests = latencies.reduce((sum, count) => sum + count);
    const streak = this.#streaks.get(guid) ?? { firstMs: nowMs, lastMs: nowMs, errors: 0, requests: 0 };
    // A report of mostly good answers ends a streak at once, however long that has been.
    if (errors * 2 < requests || streak.errors + errors < FAILING_SHARE * (streak.requests + requests))
      return this.forget(guid);
    this.#streaks.set(guid, {
      ...streak,
      lastMs: nowMs,
      errors: streak.errors + errors,
      requests: streak.requests + requests,
    });
  }

  forget(guid: string): void {
    this.#streaks.delete(guid);
  }

  failing(nowMs: number): Set<string> {
    const failing = new Set<string>();
    for (const [guid, { firstMs, lastMs, errors }] of this.#streaks) {
      if (nowMs - lastMs > SILENCE_MS) this.forget(guid);
      else if (errors >= LEAST_ERRORS && lastMs - firstMs >= LEAST_MS) failing.add(guid);
    }
    return failing;
  }
}
