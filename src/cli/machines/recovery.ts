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

export async function recoveryOf(flags: RecoveryFlags): Promise<Recovery | undefined> {
  const { restore, repository, encryptionKeyFile, snapshot } = flags;
  if (!restore) {
    if ((repository ?? encryptionKeyFile ?? snapshot) === undefined) return undefined;
    throw new UsageError('--repository, --encryption-key-file and --snapshot go only with --restore');
  }
  if (!repository || !encryptionKeyFile) {
    throw new UsageError(
      "--restore needs --repository, as backup.repository was, and --encryption-key-file, your copy of the old server's key file",
    );
  }
  readKeys(encryptionKeyFile);
  return { access: await accessFromUser(repository), keys: readTextFile(encryptionKeyFile), snapshot };
}
