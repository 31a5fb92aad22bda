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

/** The lease as a server that wants it sees it. It holds no times, so no two clocks are ever compared. */
export interface LeaseView {
  /** Changes whenever the lease is taken or renewed. */
  readonly beat: string;
  /** Nobody holds it but, perhaps, the server that looks. */
  readonly isFree: boolean;
  /** How long its holder may go on after a renewal. */
  readonly durationMs: number;
}

/** Decides which of the servers that share a database may write to it. */
export interface Election {
  /** Rejects if this server could not lead, for want of a key or because the schema has moved on. */
  look(): Promise<LeaseView>;
  /** Unless the beat has changed, takes the lease and raises the epoch: no earlier write can land after that. */
  take(beat: string, durationMs: number): Promise<boolean>;
  /** False when another server has taken it. */
  renew(durationMs: number): Promise<boolean>;
  /** Whether its holder has a session with the database. One that has none may still be alive, and trust its lease. */
  isHolderConnected(): Promise<boolean>;
  release(): Promise<void>;
}

/** How the servers that share a database know of each other. */
export interface Roster {
  /** What the leader is to hear of this server from its next look at the lease on. */
  introduce(name: string): void;
  /** The names of the other servers that have looked at the lease in the last few seconds. */
  standbys(): Promise<string[]>;
}

export type Role = 'leader' | 'standby';

/** A part of what brings a copy of the rows up to date. */
export interface CatchUpPage {
  /** Where the copy stands once it has taken all the pages. */
  readonly position: string;
  /** The copy is to be emptied first. */
  readonly startsOver: boolean;
  readonly rows: readonly Write[];
}

export interface RotationProgress {
  /** The label of the key that encrypts from now on. */
  readonly key: string;
  /** Whether the server made that key itself. */
  readonly generated: boolean;
  readonly reencrypted: number;
  /** Only in the last report: the keys in the file that the store does not need. */
  readonly unused?: string[];
}

/** What makes a server's state durable. One server writes at a time, and one commit is under way at a time. */
export interface Store {
  /** Present if servers can share the store. Then only the one that took the lease last can write. */
  readonly election?: Election;
  /** Present with `election`. */
  readonly roster?: Roster;
  /** Gives every row, in pages. No earlier commit lands after it has begun, once the lease, if any, is taken anew. */
  load(): AsyncIterable<readonly StoredRow[]>;
  /**
   * Present with `election`. Gives the rows that have changed since a position, as they all were at one moment, or
   * every row if that cannot be told. Gives no page while the last to write keeps no log of changes. For a leader it
   * takes the place of `load`.
   */
  readonly catchUp?: (since: string | undefined, role: Role) => AsyncIterable<CatchUpPage>;
  /** All or nothing, and synced. After a rejection it is unknown which, until the next `load`. */
  commit(writes: readonly Write[]): Promise<void>;
  /** A small write-once value. Any server, a standby too, may ask; if several make it at once, all get the same one. */
  settle(name: string, make: () => Promise<Uint8Array>): Promise<Uint8Array>;
  readonly blobs: Blobs;
  /** The bytes of a backup file: everything as it was at one moment. */
  backup(): AsyncIterable<Uint8Array>;
  /** Moves every value to a new key. It may be abandoned at any point, and run again. */
  rotateKey(): AsyncIterable<RotationProgress>;
  close(): Promise<void>;
}
