import { convergeLrps } from '../core/convergence/lrps.js';
import { convergeTasks, DEFAULT_TASK_LIMITS } from '../core/convergence/tasks.js';
import type { Decide, Decision } from '../core/decision.js';
import { forgetStaleDomains } from '../core/domains.js';
import { type Clock, sleep } from '../platform/clock.js';
import type { Logger } from '../platform/logger.js';
import type { Durations } from '../platform/metrics/exposition.js';
import type { Engine } from './engine/engine.js';
import { UnavailableError } from './engine/commit-loop.js';

const PAUSE_MS = 30_000;

/** Runs convergence passes, one at a time, whether the server's own or a caller's. */
export class Convergence {
  #last: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: { engine: Engine; clock: Clock; logger: Logger; durations?: Durations }) {}

  pass(decide: Decide): Promise<Decision> {
    const pass = this.#last.then(async () => {
      const { engine, clock, durations } = this.parts;
      const startMs = clock.monotonicMs();
      const decision = await engine.execute(decide);
      durations?.addMs(clock.monotonicMs() - startMs);
      return decision;
    });
    this.#last = pass.catch(() => {});
    return pass;
  }

  /** The safety net: a pass whenever the state has been loaded, and again after each pause. */
  runPeriodically(): void {
    let serving: AbortController | undefined;
    this.parts.engine.listen({
      serving: () => void this.#repeat((serving = new AbortController()).signal),
      interrupted: () => serving?.abort(),
    });
  }

  async #repeat(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      for (const decide of [convergeLrps, convergeTasks(DEFAULT_TASK_LIMITS), forgetStaleDomains]) {
        await this.pass(decide).catch((error: Error) => {
          if (!(error instanceof UnavailableError))
            this.parts.logger.error({ cause: error.stack }, 'convergence failed');
        });
      }
      await sleep(this.parts.clock, PAUSE_MS, signal).catch(() => {});
    }
  }
}
