import { join, resolve } from 'node:path';
import type { StoreOptions } from '../../store/encrypted-store.js';
import { openStore } from '../../store/open-store.js';
import type { Store } from '../../store/store.js';
import { UsageError } from '../usage-error.js';
import type { StorageFlags } from './storage-flags.js';

export function storeOptionsOf(dataFolder: string, { database, encryptionKeyFile }: StorageFlags): StoreOptions {
  const keyFile = { path: resolve(encryptionKeyFile || join(dataFolder, 'encryption.key')), isOwn: !encryptionKeyFile };
  if (database === undefined) return { location: { kind: 'sqlite', path: join(dataFolder, 'skep.db') }, keyFile };
  // The value is not repeated, since it may hold a password.
  if (!/^postgres(ql)?:\/\//.test(database)) {
    throw new UsageError('--database takes a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE');
  }
  if (keyFile.isOwn) {
    throw new UsageError(
      '--database needs --encryption-key-file, with the same keys on every server. ' +
        'To make one: (umask 077; echo "key-1 $(head -c 32 /dev/urandom | base64)" > skep.key)',
    );
  }
  return { location: { kind: 'postgres', url: database }, keyFile };
}

export async function openStorage(dataFolder: string, flags: StorageFlags = {}): Promise<Store> {
  return openStore(storeOptionsOf(dataFolder, flags));
}
