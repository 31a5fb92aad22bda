import { type Clock, sleep, wallTimeMs } from '../clock.js';
import { BackOff } from '../retry.js';

const PAUSES = { firstMs: 250, longestMs: 60_000 };
/** Timers notice neither a suspended machine nor a clock that is set, and certificates do. */
const LONGEST_SLEEP_MS = 5000;

export interface Renewal {
  /** In milliseconds since 1970. It is asked again after each pause. */
  dueAtMs(): number;
  renew(): Promise<void>;
  failed(error: unknown): void;
}

/** Renews whenever that is due, and tries again after a failure, until the signal aborts. */
export async function keepRenewed(renewal: Renewal, clock: Clock, signal: AbortSignal): Promise<void> {
  const backOff = new BackOff(PAUSES);
  while (!signal.aborted) {
    let pauseMs = Math.min(renewal.dueAtMs() - wallTimeMs(clock), LONGEST_SLEEP_MS);
    if (pauseMs > 0) {
      backOff.reset();
    } else {
      await renewal.renew().catch((error: unknown) => signal.aborted || renewal.failed(error));
      // Also after a success: to a clock that is far ahead, each new certificate is due at once.
      pauseMs = backOff.nextMs();
    }
    await sleep(clock, pauseMs, signal).catch(() => {});
  }
}
