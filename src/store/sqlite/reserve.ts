import { appendFileSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { diskSpaceOf } from '../../platform/disk-space.js';

const MOST_BYTES = 8 * 2 ** 20;
const SLICE_BYTES = 256 * 1024;
const REFILL_PAUSE_MS = 10_000;

/**
 * A file of no content beside the database, which gives way when the disk is full, so that the server can go on and
 * say so. It gives a slice at a time, since whatever filled the disk would take the rest.
 */
export class Reserve {
  readonly #file: string;
  #refilledAtMs = -Infinity;

  constructor(database: string) {
    this.#file = `${database}-reserve`;
  }

  /** False if it is used up. */
  giveSlice(): boolean {
    const bytes = this.#bytes();
    if (bytes > 0) truncateSync(this.#file, Math.max(0, bytes - SLICE_BYTES));
    return bytes > 0;
  }

  /** Cheap to call often. */
  refill(): void {
    if (performance.now() - this.#refilledAtMs < REFILL_PAUSE_MS) return;
    this.#refilledAtMs = performance.now();
    try {
      const { totalBytes, freeBytes } = diskSpaceOf(dirname(this.#file));
      const missing = Math.floor(Math.min(MOST_BYTES, totalBytes / 20)) - this.#bytes();
      if (missing > 0 && freeBytes > 2 * missing) appendFileSync(this.#file, Buffer.alloc(missing), { mode: 0o600 });
    } catch {
      // The store works without it.
    }
  }

  #bytes(): number {
    return statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
  }
}
