import { type Command, Option } from 'commander';
import { clientCommand, READS } from '../options.js';
import type { TargetOptions } from '../target.js';
import type { MoveOptions } from '../volumes/move.js';
import type { RemoveOptions } from '../volumes/remove.js';
import type { RestoreFlags } from '../volumes/restore.js';

export function register(program: Command): void {
  const volume = program.command('volume').description("list, move, back up and restore services' data");

  clientCommand(volume, 'list [app]', 'list the volumes and the copies that are kept, with their sizes', READS)
    .option('--json', 'print JSON')
    .action(async (app: string | undefined, options: TargetOptions & { json?: boolean }) =>
      (await import('../volumes/list.js')).showVolumes(app, options),
    );

  clientCommand(volume, 'move <app/service> <cell>', 'move a service and its volumes to another cell')
    .option('--detach', 'do not wait')
    .option('-y, --yes', 'do not ask')
    .option('--json', 'print JSON')
    .action(async (subject: string, cell: string, options: MoveOptions) =>
      (await import('../volumes/move.js')).move(subject, cell, options),
    );

  clientCommand(
    volume,
    'backup <app/service>',
    "save a snapshot of a service's volumes to the backup repository",
  ).action(async (subject: string, options: TargetOptions) =>
    (await import('../volumes/backup.js')).backUp(subject, options),
  );

  clientCommand(volume, 'snapshots <app/service>', "list a service's snapshots", READS)
    .option('--json', 'print JSON')
    .action(async (subject: string, options: TargetOptions & { json?: boolean }) =>
      (await import('../volumes/backup.js')).snapshots(subject, options),
    );

  clientCommand(
    volume,
    'restore <app/service> [snapshot]',
    "replace a service's data with a snapshot, by default the latest",
  )
    .option('--cell <id>', "where the data goes (default: the service's cell, or else the best)")
    .option('--from <app/service>', "take another service's snapshot")
    .addOption(new Option('--dump <file>', 'only fetch what backup.command wrote; - is stdout').conflicts('cell'))
    .option('-y, --yes', 'do not ask')
    .action(async (subject: string, snapshot: string | undefined, options: RestoreFlags) =>
      (await import('../volumes/restore.js')).restore(subject, snapshot, options),
    );

  clientCommand(volume, 'revert <app/service> <copy>', 'go back to a replaced or set-aside copy')
    .option('-y, --yes', 'do not ask')
    .action(async (subject: string, copy: string, options: TargetOptions & { yes?: boolean }) =>
      (await import('../volumes/revert.js')).revert(subject, copy, options),
    );

  clientCommand(volume, 'cancel <app/service>', 'call off a move, a backup or a restore').action(
    async (subject: string, options: TargetOptions) => (await import('../volumes/move.js')).cancel(subject, options),
  );

  clientCommand(volume, 'remove <app/service>', "delete a service's unused volumes, or one as APP/SERVICE/NAME")
    .addOption(new Option('--copies', 'delete its replaced and set-aside copies instead').conflicts('copy'))
    .option('--copy <name>', 'delete only this one of those copies')
    .option('-y, --yes', 'do not ask')
    .action(async (subject: string, options: RemoveOptions) =>
      (await import('../volumes/remove.js')).remove(subject, options),
    );
}
