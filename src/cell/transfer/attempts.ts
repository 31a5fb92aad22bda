import type { Clock } from '../../platform/clock.js';
import { type Pauses, retry } from '../../platform/retry.js';
import { nested } from '../waiting.js';

const ATTEMPT_MS = 10 * 60_000;

/** Another attempt would end the same way. */
export class FinalError extends Error {}

/** Tries up to so many times, each within a limit of its own. */
export function withAttempts<Value>(
  { most, ...timing }: { most: number; pauses: Pauses; clock: Clock; signal: AbortSignal },
  attempt: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const limited = (): Promise<Value> =>
    nested(timing.signal, (limit) => {
      const cancelTimer = timing.clock.after(ATTEMPT_MS, () => limit.abort(new Error('not done after 10 minutes')));
      return attempt(limit.signal).finally(cancelTimer);
    });
  return retry(limited, {
    ...timing,
    shouldRetry: (error, { attempts }) => attempts < most && !(error instanceof FinalError),
  });
}
