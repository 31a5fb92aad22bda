import { type Clock, sleep } from '../platform/clock.js';

const FIRST_PAUSE_MS = 100;

export interface Attempts {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly longestPauseMs: number;
  attempt(): Promise<void>;
  failed(error: unknown): void;
}

/** Repeats an attempt, such as a watch, until the signal aborts. The pauses grow for as long as attempts end quickly. */
export async function keepTrying(attempts: Attempts): Promise<void> {
  const { clock, signal, longestPauseMs } = attempts;
  let pauseMs = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    const beganMs = clock.monotonicMs();
    await attempts.attempt().catch((error: unknown) => signal.aborted || attempts.failed(error));
    const lasted = clock.monotonicMs() - beganMs > longestPauseMs;
    pauseMs = lasted ? FIRST_PAUSE_MS : Math.min(pauseMs * 2, longestPauseMs);
    // Jitter keeps a thousand agents from asking in step.
    await sleep(clock, pauseMs * (0.5 + Math.random() / 2), signal).catch(() => {});
  }
}
