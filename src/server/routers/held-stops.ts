import type { CancelTimer, Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';

/** The longest that requests, WebSockets and TCP connections keep an instance from being stopped. */
export const DRAIN_MS = 20_000;

interface Held {
  readonly released: Promise<void>;
  readonly release: () => void;
  readonly cancelBound: CancelTimer;
}

/** The instances whose stop orders wait until nothing sends them traffic. */
export class HeldStops {
  readonly #held = new Map<string, Held>();

  constructor(
    private readonly inUse: (id: string) => boolean,
    private readonly parts: { clock: Clock; logger: Logger },
  ) {}

  /** A repeated order joins the wait of the first. */
  hold(id: string): Promise<void> | undefined {
    if (this.#held.has(id) || !this.inUse(id)) return this.#held.get(id)?.released;
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    const cancelBound = this.parts.clock.after(DRAIN_MS, () => {
      this.parts.logger.info({ instance: id, waitedMs: DRAIN_MS }, 'stopping an instance that may still be in use');
      this.#release(id);
    });
    this.#held.set(id, { released, release, cancelBound });
    return released;
  }

  review(ids: Iterable<string> = this.#held.keys()): void {
    for (const id of ids) if (!this.inUse(id)) this.#release(id);
  }

  /** The orders are never sent. They are derived again when their cells next say hello. */
  abandon(): void {
    for (const { cancelBound } of this.#held.values()) cancelBound();
    this.#held.clear();
  }

  #release(id: string): void {
    const held = this.#held.get(id);
    this.#held.delete(id);
    held?.cancelBound();
    held?.release();
  }
}
