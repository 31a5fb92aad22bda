import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { shortId } from '../../api/backups/choose.js';
import { prepareDataFolder } from '../../platform/files.js';
import { checkBackup, cipherFor, restoreBackup } from '../../store/backup/restore.js';
import { describeLocation, openRestoreTarget } from '../../store/location.js';
import { dataFolderOf } from '../daemons/lifecycle.js';
import type { StorageFlags } from '../daemons/storage-flags.js';
import { storeOptionsOf } from '../daemons/storage.js';
import { confirm } from '../output/confirm.js';
import { print } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { describeContents } from './contents.js';

export interface RestoreOptions extends StorageFlags {
  dataDir?: string;
  repository?: string;
  snapshot?: string;
  /** For `setup`, which goes on to start the server. */
  forSetup?: boolean;
  yes?: boolean;
}

function needKeyFile(options: RestoreOptions): void {
  const { keyFile } = storeOptionsOf(dataFolderOf(options, 'server'), options);
  if (!keyFile.isOwn || existsSync(keyFile.path)) return;
  throw new Error(
    `the backup needs the encryption key of the server that made it. Copy its key file to ${keyFile.path}, ` +
      'or give it with --encryption-key-file.',
  );
}

async function restoreFile(path: string, name: string, options: RestoreOptions): Promise<void> {
  const dataFolder = dataFolderOf(options, 'server');
  const { location, keyFile } = storeOptionsOf(dataFolder, options);
  const summary = await checkBackup(path);
  needKeyFile(options);
  const cipher = cipherFor(summary, keyFile.path);

  const where = describeLocation(location);
  if (location.kind === 'sqlite') prepareDataFolder(dataFolder, 0o700);
  const target = await openRestoreTarget(location);
  try {
    if (!(await target.isEmpty())) await confirm(`Replace everything in ${where} with ${name}?`, options);
    await restoreBackup(path, cipher, target);
  } finally {
    await target.close();
  }
  print(`Restored ${describeContents(summary)} into ${where}.`);
  if (options.forSetup) return;
  print(
    `Start the server${keyFile.isOwn ? '' : ' with the same --encryption-key-file'}. ` +
      'It stops and repeats nothing until you run `skep resume`.',
  );
}

async function restoreFromRepository(repository: string, options: RestoreOptions): Promise<void> {
  const { accessFromUser, fetchStore } = await import('./repository.js');
  needKeyFile(options);
  const access = await accessFromUser(repository);
  if (options.forSetup) await (await import('../../machine/packages.js')).installBackupPackages(print);
  const dataFolder = dataFolderOf(options, 'server');
  prepareDataFolder(dataFolder, 0o700);
  const file = join(dataFolder, 'fetched.backup');
  try {
    const { id, time } = await fetchStore(access, options.snapshot, file);
    print(`Fetched the snapshot ${shortId(id)}, of ${time.slice(0, 16).replace('T', ' ')} UTC.`);
    await restoreFile(file, 'that snapshot', options);
  } finally {
    rmSync(file, { force: true });
  }
}

export function restore(path: string | undefined, options: RestoreOptions): Promise<void> {
  const { repository, snapshot } = options;
  if (repository !== undefined && path === undefined) return restoreFromRepository(repository, options);
  if (repository !== undefined || path === undefined) throw new UsageError('give either a file or --repository');
  if (snapshot !== undefined) throw new UsageError('--snapshot needs --repository');
  return restoreFile(path, path, options);
}
