import type { DocumentChange, Change } from '../decision.js';
import type { State } from './state.js';

/** A kind of record that is plain, immutable JSON. Its name is part of the stored format. */
export class Table<Value> {
  constructor(
    readonly name: string,
    /** A volatile table is never stored, and so is empty whenever the state has been loaded. */
    readonly lifetime: 'durable' | 'volatile' = 'durable',
  ) {}

  all(state: State): ReadonlyMap<string, Value> {
    return state.documents(this.name) as ReadonlyMap<string, Value>;
  }

  get(state: State, key: string): Value | undefined {
    return this.all(state).get(key);
  }

  /** The change that stores the value, or removes the document if there is none. */
  put(state: State, key: string, after: Value | undefined): DocumentChange<Value> {
    return { kind: 'document', table: this, key, before: this.get(state, key), after };
  }

  owns(change: Change): change is DocumentChange<Value> {
    return change.kind === 'document' && change.table === this;
  }
}
