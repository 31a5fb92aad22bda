import type { Change, Effect } from '../../core/decision.js';
import { type Row } from '../../core/state/rows.js';

/** A decision as it was applied. */
export interface Applied {
  readonly changes: readonly Change[];
  /** Its own, and the orders that follow from its changes. */
  readonly effects: readonly Effect[];
  readonly traceId: string;
}

/** Beyond these, callers are turned away: a store that is slow must not fill the server's memory. */
const MAX_CHANGES = 50_000;
const MAX_BYTES = 64 * 2 ** 20;

/** The decisions that go into one commit, and those who wait for it. */
export class Batch {
  readonly applied: Applied[] = [];
  /** Settles when the commit has landed and been published, or has failed. */
  readonly done: Promise<void>;
  resolve!: () => void;
  reject!: (error: Error) => void;
  size = 0;
  /** A row that changed several times is written once. */
  readonly #rows = new Map<string, Row>();
  #bytes = 0;

  constructor() {
    this.done = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
    // A batch that only controllers filled has nobody waiting for it.
    this.done.catch(() => {});
  }

  get isFull(): boolean {
    return this.size >= MAX_CHANGES || this.applied.length >= MAX_CHANGES || this.#bytes >= MAX_BYTES;
  }

  add(applied: Applied, rows: readonly Row[]): void {
    this.applied.push(applied);
    this.size += applied.changes.length;
    for (const row of rows) {
      this.#rows.set(`${row.kind} ${row.key}`, row);
      this.#bytes += row.value?.length ?? 0;
    }
  }

  rows(): Row[] {
    return [...this.#rows.values()];
  }
}
