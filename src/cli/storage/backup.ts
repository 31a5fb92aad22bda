import { createWriteStream, rmSync, statSync } from 'node:fs';
import { open, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { takeBackup } from '../../api/storage.js';
import { ApiClient } from '../../client/api-client.js';
import { causeOf } from '../../platform/errors.js';
import { checkBackup } from '../../store/backup/restore.js';
import { confirm } from '../output/confirm.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { describeContents } from './contents.js';

async function syncFolderOf(path: string): Promise<void> {
  const folder = await open(dirname(path));
  await folder.sync().finally(() => folder.close());
}

/** The file gets its name only when it is whole, so a failure leaves an earlier backup of that name as it was. */
export async function backUp(path: string, options: TargetOptions & { yes?: boolean }): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw new Error(`cannot save the backup as ${path}: it is not a plain file`);
  if (existing) await confirm(`Replace ${path}?`, options);

  const response = await client.open(takeBackup, {});
  const draft = `${path}.${process.pid}.partial`;
  const abandon = (signal: NodeJS.Signals): void => {
    rmSync(draft, { force: true });
    process.kill(process.pid, signal);
  };
  process.once('SIGINT', abandon).once('SIGTERM', abandon);
  try {
    await pipeline(response, createWriteStream(draft, { mode: 0o600, flags: 'wx', flush: true }));
    const summary = await checkBackup(draft);
    await rename(draft, path);
    await syncFolderOf(path);
    const labels = summary.keys.map(({ key }) => `"${key}"`).join(' and ');
    process.stdout.write(
      `Saved ${describeContents(summary)} to ${path}.\n` +
        `Restoring it takes the encryption key ${labels}, which it does not contain: keep a copy of the server's key file.\n`,
    );
  } catch (cause) {
    rmSync(draft, { force: true });
    throw new Error(`cannot save the backup as ${path}: ${causeOf(cause)}`, { cause });
  }
}
