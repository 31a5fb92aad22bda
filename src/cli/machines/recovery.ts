// What `setup --restore` must be given. All of it is checked before the machine is touched.
import type { Recovery } from '../../machine/remote.js';
import { readTextFile } from '../../platform/files.js';
import { readKeys } from '../../store/encryption/key-file.js';
import { accessFromUser } from '../storage/repository.js';
import { UsageError } from '../usage-error.js';

export interface RecoveryFlags {
  restore?: boolean;
  repository?: string;
  encryptionKeyFile?: string;
  snapshot?: string;
}

export async function recoveryOf(
  flags: RecoveryFlags,
  settings: Record<string, string>,
): Promise<Recovery | undefined> {
  const { restore, encryptionKeyFile, snapshot } = flags;
  if (!restore) {
    if ((flags.repository ?? encryptionKeyFile ?? snapshot) === undefined) return undefined;
    throw new UsageError('--repository, --encryption-key-file and --snapshot go only with --restore');
  }
  const repository = flags.repository ?? settings['backup.repository'];
  if (!repository || !encryptionKeyFile) {
    throw new UsageError(
      "--restore needs --repository, as backup.repository was, or --settings with that key, and --encryption-key-file, your copy of the old server's key file",
    );
  }
  readKeys(encryptionKeyFile);
  return { access: await accessFromUser(repository, settings), keys: readTextFile(encryptionKeyFile), snapshot };
}
