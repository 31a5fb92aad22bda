import type { DatabaseSyncInstance } from '@photostructure/sqlite';

/** The statements that lead from each schema version to the next. A released entry never changes. */
const MIGRATIONS = [
  `CREATE TABLE records (kind TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key)) STRICT;
   CREATE TABLE chunks (name TEXT NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (name, position)) STRICT;
   CREATE TABLE settled (name TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;`,
];

/** "skep" in ASCII, which tells our files from other SQLite databases. */
const APPLICATION_ID = 0x736b6570;

/** Brings the database to the current version. The caller holds a transaction. */
export function migrate(database: DatabaseSyncInstance): void {
  const ask = (sql: string): number => Number(Object.values(database.prepare(sql).get() as object)[0]);
  if (ask('PRAGMA application_id') !== APPLICATION_ID && ask('SELECT count(*) FROM sqlite_schema') > 0) {
    throw new Error('it is the database of another program');
  }
  const version = ask('PRAGMA user_version');
  if (version > MIGRATIONS.length) {
    throw new Error(
      `a newer skep wrote it (schema ${version}; this one knows up to ${MIGRATIONS.length}), so upgrade skep`,
    );
  }
  if (version === MIGRATIONS.length) return;
  for (const statements of MIGRATIONS.slice(version)) database.exec(statements);
  database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`);
}
