import { Slots } from '../../platform/slots.js';
import { within } from '../../plugin/host/within.js';

/** Slots for work that may hang: what takes too long goes on, but no longer holds up the rest. */
export class Turns {
  readonly #slots: Slots;

  constructor(
    atOnce: number,
    private readonly patienceMs: number,
  ) {
    this.#slots = new Slots(atOnce);
  }

  async take<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    let result!: Promise<Result>;
    await this.#slots.use(() => within(this.patienceMs, (result = work())), signal);
    return result;
  }
}
