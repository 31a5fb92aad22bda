import { type Command, Option } from 'commander';
import { addStorageFlags } from '../daemons/storage-flags.js';
import { checkFlags } from '../flag-checks.js';
import { clientCommand, flag, READS } from '../options.js';
import type { RestoreOptions } from '../storage/restore.js';
import type { TargetOptions } from '../target.js';

export function register(program: Command): void {
  clientCommand(program, 'backup', "back up a running server's whole store", READS)
    .argument('[file]', 'the file to write (default: save to the backup repository)')
    .option('-y, --yes', 'replace the file without asking')
    .action(async (file: string | undefined, options: TargetOptions & { yes?: boolean }) =>
      file === undefined
        ? (await import('../volumes/backup.js')).backUpStoreNow(options)
        : (await import('../storage/backup.js')).backUp(file, options),
    );

  const restore = program
    .command('restore')
    .argument('[file]', 'a file from `skep backup`; leave it out with --repository')
    .description("replace a stopped server's store with a backup")
    .addOption(flag('--data-dir <folder>', "the server's data folder (default: ~/.local/state/skep/server)"))
    .option('--repository <location>', 'read the backup from this restic repository instead of a file')
    .option('--snapshot <id>', 'with --repository, the snapshot to restore (default: the latest)')
    .addOption(new Option('--for-setup', 'install restic if need be, and leave out what to do next').hideHelp());
  addStorageFlags(restore)
    .hook('preAction', checkFlags)
    .option('-y, --yes', "replace the store's content without asking")
    .action(async (file: string | undefined, options: RestoreOptions) =>
      (await import('../storage/restore.js')).restore(file, options),
    );

  const key = program.command('key').description('manage the key that encrypts the store');
  clientCommand(key, 'rotate', 'encrypt the whole store with a new key, while the server runs').action(
    async (options: TargetOptions) => (await import('../storage/rotate-key.js')).rotate(options),
  );
}
