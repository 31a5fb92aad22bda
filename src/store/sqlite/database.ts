import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import type { StoredRow, Write } from '../store.js';
import { migrate } from './schema.js';

const PAGE_ROWS = 5000;
const PAGE_BYTES = 8 * 1024 * 1024;

const textOf = (bytes: Uint8Array, encoding: BufferEncoding): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString(encoding);

/** The SQLite file, used synchronously. It lives in a worker thread, so that syncs do not hold up the server. */
export class Database {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(path: string) {
    this.#database = new DatabaseSync(path);
    // The exclusive lock is what refuses a second server. The operating system drops it when the process dies.
    this.#database.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
      PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432`);
    this.#transaction(() => migrate(this.#database));
  }

  /** The rows after a cursor, and the cursor to go on from. An empty page is the end. */
  page(after: number): { rows: StoredRow[]; cursor: number } {
    const page = { rows: [] as StoredRow[], cursor: after };
    const select = this.#statement(
      'SELECT rowid, kind, key, value FROM records WHERE rowid > ? ORDER BY rowid LIMIT 250',
    );
    for (let bytes = 0; page.rows.length < PAGE_ROWS && bytes < PAGE_BYTES;) {
      const found = select.all(page.cursor) as { rowid: number; kind: string; key: Uint8Array; value: Uint8Array }[];
      if (found.length === 0) break;
      for (const { rowid, kind, key, value } of found) {
        page.rows.push({ kind, key: textOf(key, 'utf8'), value: textOf(value, 'latin1') });
        page.cursor = rowid;
        bytes += value.length;
      }
    }
    return page;
  }

  commit(writes: readonly Write[]): void {
    const put = this.#statement(
      'INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value',
    );
    const remove = this.#statement('DELETE FROM records WHERE kind = ? AND key = ?');
    this.#transaction(() => {
      for (const { kind, key, value } of writes) {
        if (value === undefined) remove.run(kind, Buffer.from(key));
        else put.run(kind, Buffer.from(key), Buffer.from(value, 'latin1'));
      }
    });
  }

  settle(name: string, bytes?: Uint8Array): Uint8Array | undefined {
    if (bytes) this.#statement('INSERT OR IGNORE INTO settled VALUES (?, ?)').run(name, bytes);
    const row = this.#statement('SELECT bytes FROM settled WHERE name = ?').get(name);
    return (row as { bytes: Uint8Array } | undefined)?.bytes;
  }

  putChunk(name: string, index: number, bytes: Uint8Array): void {
    this.#statement('INSERT OR REPLACE INTO chunks VALUES (?, ?, ?)').run(name, index, bytes);
  }

  getChunk(name: string, index: number): Uint8Array | undefined {
    const row = this.#statement('SELECT bytes FROM chunks WHERE name = ? AND position = ?').get(name, index);
    return (row as { bytes: Uint8Array } | undefined)?.bytes;
  }

  removeBlob(name: string): void {
    this.#statement('DELETE FROM chunks WHERE name = ?').run(name);
  }

  blobNames(): string[] {
    return (this.#statement('SELECT DISTINCT name FROM chunks').all() as { name: string }[]).map(({ name }) => name);
  }

  close(): void {
    this.#database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    this.#database.close();
  }

  #statement(sql: string): StatementSyncInstance {
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#database.prepare(sql));
    return this.#statements.get(sql)!;
  }

  #transaction(work: () => void): void {
    this.#database.exec('BEGIN EXCLUSIVE');
    try {
      work();
      this.#database.exec('COMMIT');
    } catch (error) {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
      throw error;
    }
  }
}
