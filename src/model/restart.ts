import { MINUTE_NS, SECOND_NS } from './go/duration.js';
import type { RestartCalculator } from './schemas.js';

/** After running for longer than this, an instance's crashes count from 1 again. */
export const CRASH_RESET_NS = 5n * MINUTE_NS;
/** The first wait, which doubles with each further crash. */
export const MIN_BACKOFF_NS = 30n * SECOND_NS;

export interface RestartSettings {
  /** Crash counts below this restart at once. By default 3. */
  immediateRestarts?: number;
  /** By default 16 minutes. */
  maxBackoffNs?: bigint;
  /** From this crash count on, an instance stays down. By default 200. */
  maxRestartAttempts?: number;
}

export function restartCalculator(settings: RestartSettings = {}): RestartCalculator {
  const { immediateRestarts = 3, maxBackoffNs = 16n * MINUTE_NS, maxRestartAttempts = 200 } = settings;
  const steps = (maxBackoffNs + MIN_BACKOFF_NS - 1n) / MIN_BACKOFF_NS;
  return {
    $typeName: 'skep.bbs.RestartCalculator',
    immediateRestarts,
    maxBackoffCount: steps > 0n ? steps.toString(2).length - 1 : 0,
    maxBackoffDuration: maxBackoffNs,
    maxRestartAttempts,
  };
}

const DEFAULT_CALCULATOR = restartCalculator();

/** How long an instance waits after its latest crash. Undefined means that it never restarts. */
export function restartDelayNs(crashCount: number, calculator = DEFAULT_CALCULATOR): bigint | undefined {
  const { immediateRestarts, maxBackoffCount, maxBackoffDuration, maxRestartAttempts } = calculator;
  if (crashCount < immediateRestarts) return 0n;
  if (crashCount >= maxRestartAttempts) return undefined;
  const delayNs = MIN_BACKOFF_NS << BigInt(Math.min(crashCount - immediateRestarts, maxBackoffCount));
  return delayNs < maxBackoffDuration ? delayNs : maxBackoffDuration;
}

export function shouldRestart(
  crash: { crashCount: number; since: bigint },
  nowNs: bigint,
  calculator = DEFAULT_CALCULATOR,
): boolean {
  if (crash.crashCount < calculator.immediateRestarts) return true;
  const delayNs = restartDelayNs(crash.crashCount, calculator);
  return delayNs !== undefined && crash.since + delayNs <= nowNs;
}

export function shouldRestartImmediately(crashCount: number, calculator = DEFAULT_CALCULATOR): boolean {
  return shouldRestart({ crashCount, since: 0n }, 0n, calculator);
}
