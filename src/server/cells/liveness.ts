import { cells, markCell } from '../../core/cells/cells.js';
import type { Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import { everyWhileServing } from '../while-serving.js';

const TICK_MS = 250;
const LEAVING_GRACE_MS = 2 * 60_000;
const MASS_SILENCE_GRACE_MS = 5 * 60_000;

/**
 * Declares silent cells lost. Silence is counted in ticks of this server while it serves, not read off a clock, so the
 * time for which the server itself was frozen, down or reloading is held against no cell.
 */
export class Liveness {
  readonly #silentMs = new Map<string, number>();
  #wasMassSilence = false;

  constructor(private readonly parts: { engine: Engine; clock: Clock; logger: Logger; lostAfterMs: number }) {
    parts.engine.listen({ interrupted: () => this.#silentMs.clear() });
    everyWhileServing(parts, TICK_MS, () => this.#tick());
  }

  heardFrom(cellId: string): void {
    this.#silentMs.delete(cellId);
  }

  #tick(): void {
    const { engine, logger, lostAfterMs } = this.parts;
    if (!engine.isServing) return;
    const expected = [...cells.all(engine.peek())].filter(([, { status }]) => status !== 'lost');
    for (const [id] of expected) this.#silentMs.set(id, (this.#silentMs.get(id) ?? 0) + TICK_MS);

    // When most cells fall silent together, the fault is more likely here than there.
    const present = expected.filter(([, { status }]) => status === 'present');
    const quiet = present.filter(([id]) => this.#silentMs.get(id)! > lostAfterMs / 2).length;
    const massSilence = quiet >= 2 && quiet > present.length / 2;
    // The fault is over once most are heard again, but they dial one by one, and the last are not to blame for that.
    if (this.#wasMassSilence && !massSilence) for (const [id] of present) this.#silentMs.set(id, 0);
    this.#wasMassSilence = massSilence;

    for (const [id, { status }] of expected) {
      const graceMs = Math.max(status === 'leaving' ? LEAVING_GRACE_MS : 0, massSilence ? MASS_SILENCE_GRACE_MS : 0);
      const silentMs = this.#silentMs.get(id)!;
      if (silentMs < Math.max(lostAfterMs, graceMs)) continue;
      logger.warn({ cell: id, silentMs }, 'cell lost');
      this.#silentMs.delete(id);
      engine.submit((state, context) => markCell(state, id, 'lost', context));
    }
  }
}
