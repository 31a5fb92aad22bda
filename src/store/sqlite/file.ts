import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { causeOf } from '../../platform/errors.js';
import { checkedVersionOf, migrate } from './schema.js';

/**
 * `unix-excl` locks the file for this process, which is what refuses a second server, and still lets the process have
 * a second connection for snapshots. The operating system drops the lock when the process dies.
 */
export function connect(path: string): DatabaseSyncInstance {
  return new DatabaseSync(`${pathToFileURL(path).href}?vfs=unix-excl`);
}

/** Opens the file for writing, at the current schema. `whenBusy` is the advice if another process has it. */
export function openFile(path: string, whenBusy: string): DatabaseSyncInstance {
  let database: DatabaseSyncInstance | undefined;
  try {
    // SQLite gives its log the mode of this file.
    if (existsSync(path)) chmodSync(path, 0o600);
    else writeFileSync(path, '', { mode: 0o600, flag: 'a' });
    database = connect(path);
    const version = checkedVersionOf(database);
    // It takes effect only before the first table is made.
    if (version === 0) database.exec('PRAGMA auto_vacuum = INCREMENTAL');
    database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;
      PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432`);
    migrate(database, version);
    return database;
  } catch (cause) {
    database?.close();
    const why = causeOf(cause);
    if (why.includes('database is locked')) throw new Error(`another skep is using it. ${whenBusy}`, { cause });
    const isDamaged = /not a database|malformed/.test(why);
    throw new Error(isDamaged ? `${why}. Move it and its -wal file away, and restore a backup.` : why, { cause });
  }
}

/** Moves the log into the database, so that it can start again, with or without the room that it takes. */
export function checkpoint(database: DatabaseSyncInstance, mode: 'RESTART' | 'TRUNCATE'): void {
  try {
    database.exec(`PRAGMA wal_checkpoint(${mode})`);
  } catch {
    // Everything acknowledged is durable in the log, so a checkpoint that fails loses nothing.
  }
}

export function closeFile(database: DatabaseSyncInstance): void {
  checkpoint(database, 'TRUNCATE');
  database.close();
}
