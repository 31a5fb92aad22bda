import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { refuseNewerSchema } from '../backend.js';

/** The statements that lead from each schema version to the next. A released entry never changes. */
const MIGRATIONS = [
  `CREATE TABLE keys (kind TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key)) STRICT;
   CREATE TABLE settled (kind TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key)) STRICT;
   CREATE TABLE records (kind TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key)) STRICT;
   CREATE TABLE chunks (kind TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key)) STRICT;`,
  // Records have forms that version 1 cannot read. Those of version 1 are read as they are.
  '',
];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** "skep" in ASCII, which tells our files from other SQLite databases. */
const APPLICATION_ID = 0x736b6570;

/** Throws unless the database is new, or one that this skep can use. It writes nothing. */
export function checkedVersionOf(database: DatabaseSyncInstance): number {
  const ask = (sql: string): number => Number(Object.values(database.prepare(sql).get() as object)[0]);
  if (ask('PRAGMA application_id') !== APPLICATION_ID && ask('SELECT count(*) FROM sqlite_schema') > 0) {
    throw new Error('it is the database of another program');
  }
  const version = ask('PRAGMA user_version');
  refuseNewerSchema(version, SCHEMA_VERSION);
  return version;
}

export function migrate(database: DatabaseSyncInstance, from: number): void {
  if (from === SCHEMA_VERSION) return;
  database.exec(`BEGIN IMMEDIATE; ${MIGRATIONS.slice(from).join('\n')}
    PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${SCHEMA_VERSION}; COMMIT`);
}
