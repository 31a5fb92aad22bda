import { existsSync } from 'node:fs';
import { prepareDataFolder } from '../../platform/files.js';
import { checkBackup, cipherFor, restoreBackup } from '../../store/backup/restore.js';
import { describeLocation, openRestoreTarget } from '../../store/location.js';
import { dataFolderOf } from '../daemons/lifecycle.js';
import type { StorageFlags } from '../daemons/storage-flags.js';
import { storeOptionsOf } from '../daemons/storage.js';
import { confirm } from '../output/confirm.js';
import { describeContents } from './contents.js';

export interface RestoreOptions extends StorageFlags {
  dataDir?: string;
  yes?: boolean;
}

export async function restore(path: string, options: RestoreOptions): Promise<void> {
  const dataFolder = dataFolderOf(options, 'server');
  const { location, keyFile } = storeOptionsOf(dataFolder, options);
  const summary = await checkBackup(path);
  if (keyFile.isOwn && !existsSync(keyFile.path)) {
    throw new Error(
      `the backup needs the encryption key of the server that made it. Copy its key file to ${keyFile.path}, ` +
        'or give it with --encryption-key-file.',
    );
  }
  const cipher = cipherFor(summary, keyFile.path);

  const where = describeLocation(location);
  if (location.kind === 'sqlite') prepareDataFolder(dataFolder, 0o700);
  const target = await openRestoreTarget(location);
  try {
    if (!(await target.isEmpty())) await confirm(`Replace everything in ${where} with ${path}?`, options);
    await restoreBackup(path, cipher, target);
  } finally {
    await target.close();
  }
  process.stdout.write(
    `Restored ${describeContents(summary)} into ${where}.\n` +
      `Start the server${keyFile.isOwn ? '' : ' with the same --encryption-key-file'}. ` +
      'It stops and repeats nothing until you run `skep resume`.\n',
  );
}
