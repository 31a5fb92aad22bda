import type { Clock } from '../../../platform/clock.js';

const MAX_PASSES = 5;
const SHORT_ENOUGH_MS = 200;
const WORTHWHILE_GAIN = 0.7;

/** Repeats a pass while the service runs, until one more would not make the last one much shorter. */
export async function untilSettled(pass: () => Promise<void>, clock: Clock): Promise<void> {
  for (let count = 0, beforeMs = Infinity; count < MAX_PASSES; count++) {
    const beganMs = clock.monotonicMs();
    await pass();
    const tookMs = clock.monotonicMs() - beganMs;
    if (tookMs < SHORT_ENOUGH_MS || tookMs > beforeMs * WORTHWHILE_GAIN) return;
    beforeMs = tookMs;
  }
}
