import { type Clock, sleep, systemClock } from './clock.js';

/** Pauses double from the first to the longest. */
export interface Pauses {
  readonly firstMs: number;
  readonly longestMs: number;
}

export interface Timing {
  readonly clock?: Clock;
  readonly signal?: AbortSignal | undefined;
}

/** The pauses between failures in a row. Each is cut short by up to half, so that many clients do not return in step. */
export class BackOff {
  #nextMs: number;

  constructor(
    private readonly pauses: Pauses,
    private readonly random: () => number = Math.random,
  ) {
    this.#nextMs = pauses.firstMs;
  }

  reset(): void {
    this.#nextMs = this.pauses.firstMs;
  }

  nextMs(): number {
    const fullMs = this.#nextMs;
    this.#nextMs = Math.min(2 * fullMs, this.pauses.longestMs);
    return fullMs * (1 - this.random() / 2);
  }

  /** Rejects with the signal's reason. */
  wait({ clock = systemClock, signal }: Timing = {}): Promise<void> {
    return sleep(clock, this.nextMs(), signal);
  }
}

export interface Retrying extends Timing {
  readonly pauses: Pauses;
  /** Asked after each failure. `attempts` counts the one that failed. */
  shouldRetry(error: unknown, soFar: { attempts: number; pausedMs: number }): boolean;
}

/** Gives the first result, or the error of the last attempt. */
export async function retry<Result>(attempt: () => Promise<Result>, retrying: Retrying): Promise<Result> {
  const { clock = systemClock, signal } = retrying;
  const backOff = new BackOff(retrying.pauses);
  for (let attempts = 1, pausedMs = 0; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (signal?.aborted || !retrying.shouldRetry(error, { attempts, pausedMs })) throw error;
    }
    const pauseMs = backOff.nextMs();
    pausedMs += pauseMs;
    await sleep(clock, pauseMs, signal);
  }
}

export interface Repeating extends Required<Timing> {
  readonly signal: AbortSignal;
  readonly pauses: Pauses;
  /** Without it, an attempt that throws ends the repeating. */
  failed?(error: unknown): void;
}

/** Repeats what is meant to last, such as a watch, until the signal aborts. Pauses grow while attempts end quickly. */
export async function keepTrying(attempt: () => Promise<void>, repeating: Repeating): Promise<void> {
  const { clock, signal, pauses } = repeating;
  const backOff = new BackOff(pauses);
  while (!signal.aborted) {
    const beganMs = clock.monotonicMs();
    await attempt().catch((error: unknown) => {
      if (!repeating.failed) throw error;
      if (!signal.aborted) repeating.failed(error);
    });
    if (clock.monotonicMs() - beganMs > pauses.longestMs) backOff.reset();
    await backOff.wait(repeating).catch(() => {});
  }
}
