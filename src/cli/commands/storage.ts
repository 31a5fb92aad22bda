import type { Command } from 'commander';
import { addStorageFlags } from '../daemons/storage-flags.js';
import { checkFlags } from '../flag-slips.js';
import { clientCommand, flag, READS } from '../options.js';
import type { RestoreOptions } from '../storage/restore.js';
import type { TargetOptions } from '../target.js';

export function register(program: Command): void {
  clientCommand(program, 'backup <file>', "save a running server's whole store to a file", READS)
    .option('-y, --yes', 'replace the file without asking')
    .action(async (file: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../storage/backup.js')).backUp(file, options),
    );

  const restore = program
    .command('restore <file>')
    .description("replace a stopped server's store with a backup")
    .addOption(flag('--data-dir <folder>', "the server's data folder (default: ~/.local/state/skep/server)"));
  addStorageFlags(restore)
    .hook('preAction', checkFlags)
    .option('-y, --yes', 'replace what the store holds without asking')
    .action(async (file: string, options: RestoreOptions) =>
      (await import('../storage/restore.js')).restore(file, options),
    );

  const key = program.command('key').description('manage the key that encrypts the store');
  clientCommand(key, 'rotate', 'encrypt everything with a new key, while the server runs').action(
    async (options: TargetOptions) => (await import('../storage/rotate-key.js')).rotate(options),
  );
}
