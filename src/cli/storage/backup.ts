import { takeBackup } from '../../api/storage.js';
import { ApiClient } from '../../client/api-client.js';
import { causeOf } from '../../platform/errors.js';
import { replaceFileWith } from '../../platform/files.js';
import { checkBackup } from '../../store/backup/restore.js';
import { confirmReplacing, downloadTo } from '../download.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { describeContents } from './contents.js';

/** The file gets its name only when it is whole, so a failure leaves an earlier backup of that name as it was. */
export async function backUp(path: string, options: TargetOptions & { yes?: boolean }): Promise<void> {
  const client = new ApiClient(resolveTarget(options));
  await confirmReplacing(path, 'the backup', options);

  const response = await client.open(takeBackup, {});
  async function download(draft: string): ReturnType<typeof checkBackup> {
    await downloadTo(draft, response);
    return checkBackup(draft);
  }
  try {
    const summary = await replaceFileWith(path, download, { durable: true });
    const labels = summary.keys.map(({ key }) => `"${key}"`).join(' and ');
    process.stdout.write(
      `Saved ${describeContents(summary)} to ${path}.\n` +
        `Restoring it takes the encryption key ${labels}, which it does not contain: keep a copy of the server's key file.\n`,
    );
  } catch (cause) {
    throw new Error(`cannot save the backup as ${path}: ${causeOf(cause)}`, { cause });
  }
}
