import type { Change, Effect } from '../../core/decision.js';
import { type Row, rowsOf } from '../../core/state/rows.js';

/** A decision as it was applied. */
export interface Applied {
  readonly changes: readonly Change[];
  /** Its own, and the orders that follow from its changes. */
  readonly effects: readonly Effect[];
  readonly traceId: string;
}

/** The decisions that go into one commit, and those who wait for it. */
export class Batch {
  readonly applied: Applied[] = [];
  /** Settles when the commit has landed and been published, or has failed. */
  readonly done: Promise<void>;
  resolve!: () => void;
  reject!: (error: Error) => void;
  size = 0;

  constructor() {
    this.done = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
    // A batch that only controllers filled has nobody waiting for it.
    this.done.catch(() => {});
  }

  add(applied: Applied): void {
    this.applied.push(applied);
    this.size += applied.changes.length;
  }

  /** A row that changed several times is written once. */
  rows(): Row[] {
    const rows = new Map<string, Row>();
    for (const { changes } of this.applied) {
      for (const change of changes) for (const row of rowsOf(change)) rows.set(`${row.kind} ${row.key}`, row);
    }
    return [...rows.values()];
  }
}
