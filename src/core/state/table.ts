import type * as z from 'zod';
import type { Change, DocumentChange } from './change.js';
import type { NamesOf } from './index-entries.js';
import type { State } from './state.js';

/** Finds records by something other than their key, without a scan. They come by their keys, the oldest first. */
export type Index<Value> = (state: State, name: string) => ReadonlyMap<string, Value>;

const durableTables = new Map<string, Table<unknown>>();

/** The table that stored rows of this kind belong to. */
export function tableNamed(name: string): Table<unknown> | undefined {
  return durableTables.get(name);
}

/** A kind of record that is plain, immutable JSON. */
export class Table<Value> {
  readonly lifetime: 'durable' | 'volatile';

  /** The name and the schema are part of the stored format, so a field may be added but never renamed or required. */
  constructor(
    readonly name: string,
    /** A volatile table is never stored, and so is empty whenever the state has been loaded. */
    readonly schema: z.ZodType<Value> | 'volatile',
    /** Turns a row of an earlier release into today's form, and leaves one of today's alone. */
    readonly upgrade: (stored: never) => unknown = (stored) => stored,
  ) {
    this.lifetime = schema === 'volatile' ? 'volatile' : 'durable';
    if (schema === 'volatile') return;
    if (durableTables.has(name)) throw new Error(`two tables are named ${name}`);
    durableTables.set(name, this);
  }

  all(state: State): ReadonlyMap<string, Value> {
    return state.documents(this.name) as ReadonlyMap<string, Value>;
  }

  get(state: State, key: string): Value | undefined {
    return this.all(state).get(key);
  }

  /** Make each index once, beside its table. */
  index(namesOf: NamesOf<Value>): Index<Value> {
    return (state, name) => state.index(this.name, namesOf).get(name);
  }

  /** The change that stores the value, or removes the document if there is none. */
  put(state: State, key: string, after: Value | undefined): DocumentChange<Value> {
    return { kind: 'document', table: this, key, before: this.get(state, key), after };
  }

  owns(change: Change): change is DocumentChange<Value> {
    return change.kind === 'document' && change.table === this;
  }
}
