import { type Clock, sleep } from '../../platform/clock.js';
import { nested } from '../waiting.js';

const ATTEMPT_MS = 10 * 60_000;

/** Another attempt would end the same way. */
export class FinalError extends Error {}

/** Tries once, and once more after each pause. */
export async function withAttempts<Value>(
  { pausesMs, clock, signal }: { pausesMs: readonly number[]; clock: Clock; signal: AbortSignal },
  attempt: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  for (let tried = 0; ; tried++) {
    try {
      return await nested(signal, (limit) => {
        const cancelTimer = clock.after(ATTEMPT_MS, () => limit.abort(new Error('not done after 10 minutes')));
        return attempt(limit.signal).finally(cancelTimer);
      });
    } catch (error) {
      const pauseMs = pausesMs[tried];
      if (pauseMs === undefined || signal.aborted || error instanceof FinalError) throw error;
      await sleep(clock, pauseMs, signal);
    }
  }
}
