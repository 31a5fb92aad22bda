export type CancelTimer = () => void;

/** Time as a dependency, so that tests and the simulator can supply their own. */
export interface Clock {
  /** Nanoseconds since 1970. It may jump, so it is for records, not for measuring. */
  nowNs(): bigint;
  /** Milliseconds that only go forward, from an arbitrary start. */
  monotonicMs(): number;
  after(delayMs: number, callback: () => void): CancelTimer;
}

// Node runs a longer timeout at once.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

let lastNs = 0n;

export const systemClock: Clock = {
  nowNs() {
    const ns = BigInt(Date.now()) * 1_000_000n;
    // Readings within one millisecond still differ, since `created_at` tells two tasks with the same guid apart.
    lastNs = lastNs >= ns && lastNs - ns < 999_999n ? lastNs + 1n : ns;
    return lastNs;
  },
  monotonicMs: () => performance.now(),
  after(delayMs, callback) {
    let timer: NodeJS.Timeout;
    const wait = (leftMs: number): void => {
      timer =
        leftMs > MAX_TIMEOUT_MS
          ? setTimeout(wait, MAX_TIMEOUT_MS, leftMs - MAX_TIMEOUT_MS)
          : setTimeout(callback, Math.max(0, leftMs));
    };
    wait(delayMs);
    return () => clearTimeout(timer);
  },
};

/** Milliseconds since 1970. */
export function wallTimeMs(clock: Clock): number {
  return Number(clock.nowNs() / 1_000_000n);
}

/** Resolves after the delay, or rejects with the signal's reason. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal?.reason);
    };
    const cancel = clock.after(delayMs, () => {
      signal?.removeEventListener('abort', abort);
      resolve();
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** Calls back after each interval until cancelled. */
export function every(clock: Clock, intervalMs: number, callback: () => void): CancelTimer {
  const tick = (): void => {
    cancel = clock.after(intervalMs, tick);
    callback();
  };
  let cancel = clock.after(intervalMs, tick);
  return () => cancel();
}
