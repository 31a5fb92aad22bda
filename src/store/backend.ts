import type { CatchUpPage, Election, Role } from './store.js';

/**
 * The tables of a store, which all have one shape. `keys` has a fingerprint of each key that values may be under,
 * `settled` the write-once values, `records` the state, and `chunks` the blobs. Backups number them in this order.
 */
export const SHELVES = ['keys', 'settled', 'records', 'chunks'] as const;
export type Shelf = (typeof SHELVES)[number];

export interface Place {
  readonly kind: string;
  readonly key: string;
}

/** A value as it rests on disk. */
export interface Entry extends Place {
  readonly value: Buffer;
}

/** Without a value, a deletion. */
export interface Edit extends Place {
  readonly value?: Buffer;
}

export interface Swap extends Entry {
  readonly expected: Buffer;
}

export interface Page {
  readonly shelf: Shelf;
  readonly entries: readonly Entry[];
}

/** How many entries a page has at most. Chunks are large. */
export const PAGE_ROWS: Record<Shelf, number> = { keys: 1000, settled: 100, records: 1000, chunks: 4 };

export type Difference = Omit<CatchUpPage, 'rows'> & { readonly edits: readonly Edit[] };

export interface Standby {
  readonly name: string;
  readonly fingerprints: readonly string[];
}

/** What a database that several servers share has besides. */
export interface Sharing extends Election {
  /** Tells the leader, for a few seconds, that this server stands by and which keys it has. */
  standBy(fingerprints: readonly string[], name?: string): Promise<void>;
  standbys(): Promise<Standby[]>;
}

/** A database of opaque bytes. `write`, `swap` and `removeKind` are atomic, synced, in order, and for the leader only. */
export interface Backend {
  readonly sharing?: Sharing;
  get(shelf: Shelf, place: Place): Promise<Buffer | undefined>;
  /** For a shelf that is small. */
  all(shelf: Shelf): Promise<Entry[]>;
  kinds(shelf: Shelf): Promise<string[]>;
  /** The shelves in turn, as they all were when the first page was asked for. Writes go on meanwhile. */
  snapshot(shelves: readonly Shelf[]): AsyncIterable<Page>;
  /** Present with `sharing`. It is to the records what a store's `catchUp` is to its rows. */
  differencesSince?(position: string | undefined, role: Role): AsyncIterable<Difference>;
  /** Does nothing if the place is taken. Any server may. */
  add(shelf: Shelf, entry: Entry): Promise<void>;
  write(shelf: Shelf, edits: readonly Edit[]): Promise<void>;
  /** Writes those entries whose place still holds what is expected. */
  swap(shelf: Shelf, swaps: readonly Swap[]): Promise<void>;
  removeKind(shelf: Shelf, kind: string): Promise<void>;
  close(): Promise<void>;
}

/** A database that no server is using, and that none can open until this is closed. */
export interface RestoreTarget {
  isEmpty(): Promise<boolean>;
  /** All or nothing: if the pages throw, the database stays as it was. */
  replaceAll(pages: AsyncIterable<Page>): Promise<void>;
  close(): Promise<void>;
}

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export function refuseNewerSchema(found: number, known: number): void {
  if (found > known) {
    throw new Error(`a newer skep wrote it (schema ${found}; this one knows up to ${known}), so upgrade skep`);
  }
}
