// Steps that are made of other steps.
import type { Clock } from '../../platform/clock.js';
import { formatDuration } from '../diego-format.js';
import { nested } from '../waiting.js';
import { cancelled, failed, joined, readyTogether, type Result, type Step } from './step.js';

/** A child that `hasBegun` in an earlier run of the cell is entered even after a cancel, to stop what it started. */
export function serial(steps: readonly Step[], hasBegun: (index: number) => boolean): Step {
  return async (signal, ready) => {
    const results: Result[] = [];
    if (steps.length === 0) ready();
    for (const [index, step] of steps.entries()) {
      if (signal.aborted && !hasBegun(index)) return cancelled();
      const result = await step(signal, index === steps.length - 1 ? ready : () => {});
      if (result.failure) return result;
      results.push(result);
    }
    return joined(results);
  };
}

export function parallel(steps: readonly Step[]): Step {
  return async (signal, ready) => {
    const readyAt = readyTogether(steps.length, ready);
    return joined(await Promise.all(steps.map((step, index) => step(signal, readyAt(index)))));
  };
}

/** Starts all, and cancels the rest when one ends with a result that `endsAll`. Results are in order of ending. */
export function together(
  steps: readonly Step[],
  endsAll: (result: Result) => boolean,
): (signal: AbortSignal, ready: () => void) => Promise<Result[]> {
  return (signal, ready) =>
    nested(signal, async (all) => {
      const results: Result[] = [];
      const readyAt = readyTogether(steps.length, ready);
      const run = async (step: Step, index: number): Promise<void> => {
        const result = await step(all.signal, readyAt(index));
        results.push(result);
        if (endsAll(result)) all.abort();
      };
      await Promise.all(steps.map(run));
      return results;
    });
}

export function codependent(steps: readonly Step[]): Step {
  return async (signal, ready) => {
    const results = await together(steps, () => true)(signal, ready);
    const asFailure = (result: Result): Result =>
      result.failure ? result : failed('Codependent step exited', 'other', result.exitCode);
    return joined(results.map(asFailure));
  };
}

export function withTimeout(step: Step, limit: { totalMs: number; leftMs: number }, clock: Clock): Step {
  return (signal, ready) =>
    nested(signal, async (deadline) => {
      let expired = false;
      const cancelTimer = clock.after(limit.leftMs, () => {
        expired = !deadline.signal.aborted;
        deadline.abort();
      });
      // Awaited, not raced: a race would return while the process still holds its port.
      const result = await step(deadline.signal, ready).finally(cancelTimer);
      if (!expired) return result;
      const detail = result.failure?.kind === 'user-facing' ? `; ${result.failure.reason}` : '';
      return failed(`exceeded ${formatDuration(limit.totalMs)} timeout${detail}`, 'user-facing');
    });
}

export function tolerant(step: Step): Step {
  return async (signal, ready) => {
    const result = await step(signal, ready);
    ready();
    return result.failure ? {} : result;
  };
}
