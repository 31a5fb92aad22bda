/** A record that the store does not look into. Its value is bytes, held as a string of one character each. */
export interface StoredRow {
  readonly kind: string;
  readonly key: string;
  readonly value: string;
}

/** A row to keep, or without a value, to delete. */
export type Write = Omit<StoredRow, 'value'> & { readonly value?: string };

/** Large values, which are never loaded with the state. A write is durable when its promise resolves. */
export interface Blobs {
  putChunk(name: string, index: number, bytes: Uint8Array): Promise<void>;
  getChunk(name: string, index: number): Promise<Uint8Array | undefined>;
  /** Removes all its chunks. */
  remove(name: string): Promise<void>;
  names(): Promise<string[]>;
}

/** What makes a server's state durable. One server writes at a time, and one commit is under way at a time. */
export interface Store {
  /** Makes sure that no earlier commit can still land, then gives every row, in pages. */
  load(): AsyncIterable<readonly StoredRow[]>;
  /** All or nothing, and synced. After a rejection it is unknown which, until the next `load`. */
  commit(writes: readonly Write[]): Promise<void>;
  /** A small write-once value. Any server, a standby too, may ask; if several make it at once, all get the same one. */
  settle(name: string, make: () => Promise<Uint8Array>): Promise<Uint8Array>;
  readonly blobs: Blobs;
  close(): Promise<void>;
}
