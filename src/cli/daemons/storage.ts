import { chmodSync, closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { openSqliteStore } from '../../store/sqlite/sqlite-store.js';
import type { Store } from '../../store/store.js';
import type { StorageFlags } from './storage-flags.js';

export function openStorage(dataFolder: string, _flags: StorageFlags = {}): Promise<Store> {
  const path = join(dataFolder, 'skep.db');
  // SQLite gives its log the mode of this file.
  closeSync(openSync(path, 'a', 0o600));
  chmodSync(path, 0o600);
  return openSqliteStore(path);
}
