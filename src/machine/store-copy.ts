// A newer server migrates the store as it starts, and the older one then refuses it.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './system.js';

export interface StoreCopy {
  /** The server must be stopped. Gives what the operator has to know. */
  restore(): string[];
  discard(): void;
}

/** Copies the SQLite store of a server that is stopped. There is nothing to copy of one on PostgreSQL. */
export async function copyStore(dataFolder: string): Promise<StoreCopy | undefined> {
  const files = ['skep.db', 'skep.db-wal'].map((name) => join(dataFolder, name));
  const copyOf = (file: string): string => `${file}.before-upgrade`;
  const discard = (): void => files.forEach((file) => rmSync(copyOf(file), { force: true }));
  const present = files.filter((file) => existsSync(file));
  if (present.length === 0) return undefined;
  discard();
  try {
    for (const file of present) await run('cp', ['--preserve', '--reflink=auto', file, copyOf(file)]);
    await run('sync', present.map(copyOf));
  } catch (error) {
    discard();
    throw error;
  }
  return {
    discard,
    restore() {
      // The log first: the newer one must never be replayed into the older database.
      for (const file of files.toReversed()) {
        if (present.includes(file)) renameSync(copyOf(file), file);
        else rmSync(file, { force: true });
      }
      return ["The server's store is as it was before. If `skep status` says that it is on hold, run `skep resume`."];
    },
  };
}
