import { setImmediate as nextTurn } from 'node:timers/promises';
import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import { isDiskFullError } from '../../platform/disk-space.js';
import type { Backend, Edit, Entry, Page, Place, Shelf, Swap } from '../backend.js';
import { asBuffer } from '../backend.js';
import { checkpoint, closeFile, connect, openFile } from './file.js';
import { pagesOf } from './pages.js';
import { Reserve } from './reserve.js';
import { SCHEMA_VERSION } from './schema.js';

/** Given back in one step. Commits go on between steps. */
const SHRINK_PAGES = 256;
/** The most that is rewritten to make a database of the first release one that can shrink. */
const MAX_REWRITTEN_PAGES = 16_384;
const NO_AUTO_VACUUM = 0;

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

export class SqliteBackend implements Backend {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  readonly #reserve: Reserve;
  #lastWriteFailed = false;

  constructor(private readonly path: string) {
    this.#database = openFile(path, 'Stop that one, or choose another --data-dir.');
    this.#reserve = new Reserve(path);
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
      reader.exec('PRAGMA cache_size = -4096; BEGIN');
      for (const shelf of shelves) yield* pagesOf(reader, shelf);
    } finally {
      // Closing takes effect only when the statements have been collected, which is too late for the snapshot.
      if (reader.isTransaction) reader.exec('ROLLBACK; PRAGMA shrink_memory');
      reader.close();
    }
  }

  async add(shelf: Shelf, { kind, key, value }: Entry): Promise<void> {
    const insert = `INSERT INTO ${shelf} VALUES (?, ?, ?) ON CONFLICT DO NOTHING`;
    this.#transaction(() => this.#statement(insert).run(kind, Buffer.from(key), value));
  }

  async write(shelf: Shelf, edits: readonly Edit[]): Promise<void> {
    this.#transaction(() => {
      const put = this.#statement(
        `INSERT INTO ${shelf} VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value`,
      );
      const remove = this.#statement(`DELETE FROM ${shelf} WHERE kind = ? AND key = ?`);
      for (const { kind, key, value } of edits) {
        if (value) put.run(kind, Buffer.from(key), value);
        else remove.run(kind, Buffer.from(key));
      }
    });
    // Or an upload would take its room twice, and could leave a log that the disk has no room to move.
    if (shelf === 'chunks') checkpoint(this.#database, 'RESTART');
  }

  async swap(shelf: Shelf, swaps: readonly Swap[]): Promise<void> {
    this.#transaction(() => {
      const update = this.#statement(`UPDATE ${shelf} SET value = ? WHERE kind = ? AND key = ? AND value = ?`);
      for (const { kind, key, value, expected } of swaps) update.run(value, kind, Buffer.from(key), expected);
    });
  }

  async removeKind(shelf: Shelf, kind: string): Promise<void> {
    this.#transaction(() => this.#statement(`DELETE FROM ${shelf} WHERE kind = ?`).run(kind));
    await this.#shrink();
  }

  async close(): Promise<void> {
    closeFile(this.#database);
  }

  #statement(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    return statement;
  }

  #pragma(name: string): number {
    return Number(Object.values(this.#statement(`PRAGMA ${name}`).all()[0] as object)[0]);
  }

  /** Gives free pages back to the file system, as far as it can. Those that stay are used again. */
  async #shrink(): Promise<void> {
    const database = this.#database;
    try {
      const free = this.#pragma('freelist_count');
      if (free < SHRINK_PAGES) return;
      if (this.#pragma('auto_vacuum') === NO_AUTO_VACUUM) {
        if (this.#pragma('page_count') - free > MAX_REWRITTEN_PAGES) return;
        database.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM');
      }
      for (let left = this.#pragma('freelist_count'); left > 0; left -= SHRINK_PAGES) {
        this.#transaction(() => database.exec(`PRAGMA incremental_vacuum(${SHRINK_PAGES})`));
        checkpoint(database, 'RESTART');
        await nextTurn();
      }
      checkpoint(database, 'TRUNCATE');
    } catch {
      // The removal itself is done, and the next one tries again.
    }
  }

  /** On a full disk, the log starts again in the room that it has. If that is not enough, the reserve gives way. */
  #transaction(work: () => void): void {
    for (let attempt = 1; ; attempt++) {
      try {
        this.#attempt(work);
        return this.#reserve.refill();
      } catch (error) {
        if (!isDiskFullError(error) || (attempt > 1 && !this.#reserve.giveSlice())) throw error;
        checkpoint(this.#database, 'RESTART');
      }
    }
  }

  #attempt(work: () => void): void {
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
