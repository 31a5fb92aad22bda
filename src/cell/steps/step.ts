/** How a step ended. It is JSON, so that a journal can keep it. */
export interface Result {
  failure?: Failure;
  /** Of the process whose end decided this, if one did. */
  exitCode?: number;
}

export interface Failure {
  reason: string;
  /** A wrapper repeats only a `user-facing` reason in its own, and joined reasons leave out the `cancelled`. */
  kind: 'user-facing' | 'other' | 'cancelled';
}

/**
 * A step is cancelled through its signal, and settles only when its work has stopped. It calls `ready`, perhaps more
 * than once, when it has got far enough for the container to count as running.
 */
export type Step = (signal: AbortSignal, ready: () => void) => Promise<Result>;

export function failed(reason: string, kind: Failure['kind'], exitCode?: number): Result {
  return { failure: { reason, kind }, exitCode };
}

export function cancelled(exitCode?: number): Result {
  return failed('cancelled', 'cancelled', exitCode);
}

/** The result of several steps together. */
export function joined(results: readonly Result[]): Result {
  const failures = results.filter(({ failure }) => failure);
  if (failures.length === 0) return { exitCode: results.findLast(({ exitCode }) => exitCode !== undefined)?.exitCode };
  const own = failures.filter(({ failure }) => failure!.kind !== 'cancelled');
  if (own.length === 0) return failures[0]!;
  return failed(own.map(({ failure }) => failure!.reason).join('; '), 'other', own[0]!.exitCode);
}

/** Gives each of `count` steps its own `ready`, and calls this one when all have called theirs. */
export function readyTogether(count: number, ready: () => void): (index: number) => () => void {
  const waiting = new Set(Array.from({ length: count }, (_, index) => index));
  if (count === 0) ready();
  return (index) => () => {
    if (waiting.delete(index) && waiting.size === 0) ready();
  };
}
