import { type RestoreTarget, SHELVES } from '../backend.js';
import { closeFile, openFile } from './file.js';

export function openSqliteTarget(path: string): RestoreTarget {
  const database = openFile(path, 'Stop it first.');
  return {
    isEmpty: () => Promise.resolve(SHELVES.every((shelf) => !database.prepare(`SELECT 1 FROM ${shelf}`).get())),
    async replaceAll(pages) {
      database.exec('BEGIN IMMEDIATE');
      try {
        for (const shelf of SHELVES) database.exec(`DELETE FROM ${shelf}`);
        for await (const { shelf, entries } of pages) {
          const insert = database.prepare(`INSERT OR REPLACE INTO ${shelf} VALUES (?, ?, ?)`);
          for (const { kind, key, value } of entries) insert.run(kind, Buffer.from(key), value);
        }
        database.exec('COMMIT');
      } finally {
        if (database.isTransaction) database.exec('ROLLBACK');
      }
    },
    close: () => Promise.resolve(closeFile(database)),
  };
}
