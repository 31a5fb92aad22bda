import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import type { Backend, Edit, Entry, Page, Place, Shelf, Swap } from '../backend.js';
import { asBuffer, PAGE_ROWS } from '../backend.js';
import { closeFile, connect, openFile } from './file.js';
import { SCHEMA_VERSION } from './schema.js';

interface Found {
  kind: string;
  key: Uint8Array;
  value: Uint8Array;
}

const entryOf = ({ kind, key, value }: Found): Entry => ({
  kind,
  key: asBuffer(key).toString(),
  value: asBuffer(value),
});

// Not with `iterate`: this driver's iterator lets its statement be collected, and then crashes the process.
function* pagesOf(reader: DatabaseSyncInstance, shelf: Shelf): Generator<Page> {
  const select = reader.prepare(
    `SELECT rowid, kind, key, value FROM ${shelf} WHERE rowid > ? ORDER BY rowid LIMIT ${PAGE_ROWS[shelf]}`,
  );
  for (let after = 0, found; (found = select.all(after) as (Found & { rowid: number })[]).length > 0;) {
    after = found.at(-1)!.rowid;
    yield { shelf, entries: found.map(entryOf) };
  }
}

export class SqliteBackend implements Backend {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #lastWriteFailed = false;

  constructor(private readonly path: string) {
    this.#database = openFile(path, 'Stop that one, or choose another --data-dir.');
  }

  async get(shelf: Shelf, { kind, key }: Place): Promise<Buffer | undefined> {
    const select = this.#statement(`SELECT value FROM ${shelf} WHERE kind = ? AND key = ?`);
    const [found] = select.all(kind, Buffer.from(key)) as Found[];
    return found && asBuffer(found.value);
  }

  async all(shelf: Shelf): Promise<Entry[]> {
    return (this.#statement(`SELECT kind, key, value FROM ${shelf}`).all() as Found[]).map(entryOf);
  }

  async kinds(shelf: Shelf): Promise<string[]> {
    return (this.#statement(`SELECT DISTINCT kind FROM ${shelf}`).all() as Found[]).map(({ kind }) => kind);
  }

  async *snapshot(shelves: readonly Shelf[]): AsyncGenerator<Page> {
    // A commit whose sync failed may lie whole in the log, and come back after a crash. Any write goes over it.
    if (this.#lastWriteFailed) this.#transaction(() => this.#database.exec(`PRAGMA user_version = ${SCHEMA_VERSION}`));
    const reader = connect(this.path);
    try {
      reader.exec('PRAGMA cache_size = -256; BEGIN');
      for (const shelf of shelves) yield* pagesOf(reader, shelf);
    } finally {
      // Closing takes effect only when the statements have been collected, which is too late for the snapshot.
      if (reader.isTransaction) reader.exec('ROLLBACK');
      reader.close();
    }
  }

  async add(shelf: Shelf, { kind, key, value }: Entry): Promise<void> {
    const insert = this.#statement(`INSERT INTO ${shelf} VALUES (?, ?, ?) ON CONFLICT DO NOTHING`);
    this.#transaction(() => insert.run(kind, Buffer.from(key), value));
  }

  async write(shelf: Shelf, edits: readonly Edit[]): Promise<void> {
    const put = this.#statement(
      `INSERT INTO ${shelf} VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value`,
    );
    const remove = this.#statement(`DELETE FROM ${shelf} WHERE kind = ? AND key = ?`);
    this.#transaction(() => {
      for (const { kind, key, value } of edits) {
        if (value) put.run(kind, Buffer.from(key), value);
        else remove.run(kind, Buffer.from(key));
      }
    });
  }

  async swap(shelf: Shelf, swaps: readonly Swap[]): Promise<void> {
    const update = this.#statement(`UPDATE ${shelf} SET value = ? WHERE kind = ? AND key = ? AND value = ?`);
    this.#transaction(() => {
      for (const { kind, key, value, expected } of swaps) update.run(value, kind, Buffer.from(key), expected);
    });
  }

  async removeKind(shelf: Shelf, kind: string): Promise<void> {
    this.#transaction(() => this.#statement(`DELETE FROM ${shelf} WHERE kind = ?`).run(kind));
  }

  async close(): Promise<void> {
    closeFile(this.#database);
  }

  #statement(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    return statement;
  }

  #transaction(work: () => void): void {
    try {
      this.#database.exec('BEGIN IMMEDIATE');
      work();
      this.#database.exec('COMMIT');
      this.#lastWriteFailed = false;
    } catch (error) {
      this.#lastWriteFailed = true;
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
      // A statement that failed reports the same error once more when it is next reset.
      this.#statements.clear();
      throw error;
    }
  }
}
