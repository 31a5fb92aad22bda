import { together } from '../../core/decision.js';
import { LockAges } from '../../core/diego/ages.js';
import { expire } from '../../core/diego/locket.js';
import { type CancelTimer, type Clock, every } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';

const TICK_MS = 250;

/** Frees the locks that are no longer renewed. */
export class Expiry {
  #ages = new LockAges();
  #stopTicking: CancelTimer | undefined;

  constructor(private readonly parts: { engine: Engine; clock: Clock; logger: Logger }) {
    parts.engine.listen({
      serving: () => {
        this.#ages = new LockAges();
        this.#stopTicking = every(parts.clock, TICK_MS, () => this.#tick());
      },
      interrupted: () => this.#stopTicking?.(),
    });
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
