import type { Clock } from '../../platform/clock.js';
import { deferred } from '../waiting.js';

/** Far fewer than a log keeps, so that a caller whose connection broke finds again what was under way. */
const MAX_UNREAD_SEGMENTS = 2;
/** Longer than `skep run` waits for a server. */
const PATIENCE_MS = 6 * 60_000;

/** Backpressure: an attached run writes no faster than `skep run` reads, and waits a while if that disconnects. */
export class Pace {
  #caller: object | undefined;
  #leftAtMs: number;
  #reachedSegment = 1;
  #ended = false;
  #moved = deferred();

  constructor(private readonly clock: Clock) {
    this.#leftAtMs = clock.monotonicMs();
  }

  get isOn(): boolean {
    return !this.#ended && (this.#caller !== undefined || this.clock.monotonicMs() - this.#leftAtMs < PATIENCE_MS);
  }

  /** Resolves when the caller next gets further. */
  get moved(): Promise<void> {
    return this.#moved.promise;
  }

  allows(writtenSegment: number): boolean {
    return !this.isOn || writtenSegment - this.#reachedSegment < MAX_UNREAD_SEGMENTS;
  }

  hasPassed(segment: number): boolean {
    return segment < this.#reachedSegment;
  }

  /** The latest counts: an earlier one is on a connection that has broken. */
  attach(caller: object): void {
    this.#caller = caller;
  }

  reached(caller: object, segment: number): void {
    if (caller !== this.#caller) return;
    this.#reachedSegment = segment;
    this.#wake();
  }

  detach(caller: object): void {
    if (caller !== this.#caller) return;
    this.#caller = undefined;
    this.#leftAtMs = this.clock.monotonicMs();
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  #wake(): void {
    this.#moved.resolve();
    this.#moved = deferred();
  }
}
