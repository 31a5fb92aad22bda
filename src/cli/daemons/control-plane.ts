// What `skep server` and `skep dev` share: a data folder with a store in it, and a server over that.
import { chmodSync, closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { formatCredentials } from '../../client/credentials.js';
import type { Target } from '../../client/target.js';
import { type Address, formatAddress, isLoopbackHost } from '../../platform/addresses.js';
import { replaceFileDurably } from '../../platform/files.js';
import { openSqliteStore } from '../../store/sqlite/sqlite-store.js';
import type { Store } from '../../store/store.js';
import { UsageError } from '../usage-error.js';

export const DEFAULT_LOST_AFTER_MS = 10_000;

export function requireLoopback(address: Address, because: string): void {
  if (!isLoopbackHost(address.host)) {
    throw new UsageError(`${because}, so it listens on loopback only, not on ${formatAddress(address)}`);
  }
}

export function openStoreIn(dataFolder: string): Promise<Store> {
  const path = join(dataFolder, 'skep.db');
  // SQLite gives its log the mode of this file, and both hold what users put in their environments.
  closeSync(openSync(path, 'a', 0o600));
  chmodSync(path, 0o600);
  return openSqliteStore(path);
}

export function adminFileIn(dataFolder: string): string {
  return join(dataFolder, 'admin.json');
}

export function writeAdminFile(dataFolder: string, target: Target): void {
  replaceFileDurably(adminFileIn(dataFolder), formatCredentials(target));
}
