import { together } from '../../core/decision.js';
import { LockAges } from '../../core/diego/ages.js';
import { expire } from '../../core/diego/locket.js';
import type { Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import { everyWhileServing } from '../while-serving.js';

const TICK_MS = 250;

/** Frees the locks that are no longer renewed. */
export class Expiry {
  #ages = new LockAges();

  constructor(private readonly parts: { engine: Engine; clock: Clock; logger: Logger }) {
    parts.engine.listen({ serving: () => (this.#ages = new LockAges()) });
    everyWhileServing(parts, TICK_MS, () => this.#tick());
  }

  renew(key: string): void {
    this.#ages.renew(key);
  }

  #tick(): void {
    const { engine, logger } = this.parts;
    engine.submit((state) => {
      const due = this.#ages.tick(state, TICK_MS);
      for (const key of due) logger.warn({ key }, 'a lock or presence expired');
      return together(due.map((key) => expire(state, key)));
    });
  }
}
