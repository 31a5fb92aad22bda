import type { Outcome } from '../../api/link.js';
import type { DesiredRecord, Slot, TaskRecord } from './records.js';

export interface DesiredChange {
  readonly kind: 'desired';
  readonly before?: DesiredRecord;
  readonly after?: DesiredRecord;
}

export interface SlotChange {
  readonly kind: 'slot';
  readonly processGuid: string;
  readonly index: number;
  readonly before: Slot;
  readonly after: Slot;
  /** Set when the ordinary instance crashed. The outcome is there if one of skep's cells saw it. */
  readonly crash?: { readonly outcome?: Outcome };
}

export interface TaskChange {
  readonly kind: 'task';
  readonly before?: TaskRecord;
  readonly after?: TaskRecord;
  /** What its cell reported, when that is what ended or rejected it. */
  readonly outcome?: Outcome;
  /** A step on the way to the next change, which the BBS's event streams leave out. */
  readonly silent?: true;
}

export interface DocumentChange<Value = unknown> {
  readonly kind: 'document';
  readonly table: { readonly name: string; readonly lifetime: 'durable' | 'volatile' };
  readonly key: string;
  readonly before?: Value;
  readonly after?: Value;
}

/** `before` is what the state holds now. Applying a change whose `before` is anything else is a bug, and throws. */
export type Change = DesiredChange | SlotChange | TaskChange | DocumentChange;

/** The change that takes this one back. */
export function inverseOf(change: Change): Change {
  return { ...change, before: change.after, after: change.before } as Change;
}
